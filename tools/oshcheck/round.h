// One round of a check. All PEs run it at the same time, which is the load, and each returns how many values were
// wrong.
#pragma once

#include <shmem.h>

#include <bit>
#include <cstddef>
#include <cstdint>

#include "common/base/bits.h"

namespace quietus::oshcheck {

inline constexpr size_t buffer_words = 4 * mebibyte / sizeof(uint64_t);

struct Round {
    uint64_t number;  // from 1, and never the same twice, so that what an earlier round has left is never right
    uint64_t turn;    // from 0 in each check
    // Symmetric, with room for buffer_words and a word for each PE.
    uint64_t* source;
    uint64_t* dest;
    int me = shmem_my_pe();
    int pes = shmem_n_pes();

    // The PEs form another ring in each round, so that in time every pair is tried.
    int neighbour(int steps) const {
        const auto stride = static_cast<int64_t>(pes > 1 ? 1 + mix(number, 0) % (pes - 1) : 0);
        return static_cast<int>((me + (steps + pes * int64_t{2}) * stride) % pes);
    }
    // The powers of two in turn, up to `most`.
    size_t count(size_t most) const { return size_t{1} << turn % std::bit_width(most); }

    uint64_t value(int pe, size_t index) const { return mix(number, pe) + index * 0x9e3779b97f4a7c15; }
    void fill_source(size_t words) const {
        for (size_t index = 0; index < words; index++) source[index] = value(me, index);
    }
    // The words should be those of `pe` from `first` on. The last arrive last, so they are looked at first.
    long count_wrong(const uint64_t* data, size_t words, int pe, size_t first = 0) const {
        long wrong = 0;
        while (words-- > 0) wrong += data[words] != value(pe, first + words) ? 1 : 0;
        return wrong;
    }
};

long put_before_fence(const Round& round);
long put_with_signal(const Round& round);
long quiet_seen_by_third(const Round& round);
long atomics_from_all_sides(const Round& round);
long updates_under_lock(const Round& round);
long every_size(const Round& round);
long every_collective(const Round& round);

}  // namespace quietus::oshcheck
