// Each collective over all PEs, from one word to the whole buffer.
#include <algorithm>

#include "tools/oshcheck/round.h"

namespace quietus::oshcheck {
namespace {

// `words_of(pe)` words of each PE, from its word `first` on, should lie end to end.
template <class Size>
long count_wrong_parts(const Round& round, size_t first, Size words_of) {
    long wrong = 0;
    const uint64_t* part = round.dest;
    for (int pe = 0; pe < round.pes; part += words_of(pe++)) wrong += round.count_wrong(part, words_of(pe), pe, first);
    shmem_sync_all();  // the next collective writes there
    return wrong;
}

// The sum of the first `pes` PEs' words.
long count_wrong_sums(const Round& round, size_t words, int pes) {
    uint64_t first = 0;
    for (int pe = 0; pe < pes; pe++) first += round.value(pe, 0);
    long wrong = 0;
    for (size_t index = 0; index < words; index++)
        wrong += round.dest[index] != first + pes * (round.value(0, index) - round.value(0, 0)) ? 1 : 0;
    shmem_sync_all();
    return wrong;
}

}  // namespace

long every_collective(const Round& round) {
    shmem_team_t all = SHMEM_TEAM_WORLD;
    const size_t words = round.count(buffer_words / 4);
    const size_t part = std::max<size_t>(words / round.pes, 1);
    const auto equal_parts = [&](int) { return part; };
    const auto uneven_parts = [&](int pe) { return part - pe % 2; };
    const auto root = static_cast<int>(round.number % round.pes);
    round.fill_source(std::max(words, part * round.pes));
    shmem_barrier_all();

    shmem_uint64_broadcast(all, round.dest, round.source, words, root);
    long wrong = round.count_wrong(round.dest, words, root);
    shmem_sync_all();
    shmem_uint64_fcollect(all, round.dest, round.source, part);
    wrong += count_wrong_parts(round, 0, equal_parts);
    shmem_uint64_alltoall(all, round.dest, round.source, part);
    wrong += count_wrong_parts(round, round.me * part, equal_parts);
    shmem_uint64_collect(all, round.dest, round.source, uneven_parts(round.me));
    wrong += count_wrong_parts(round, 0, uneven_parts);
    shmem_uint64_alltoalls(all, round.dest, round.source, 2, 1, 1);
    for (int pe = 0; pe < round.pes; pe++) wrong += round.count_wrong(round.dest + 2 * ptrdiff_t{pe}, 1, pe, round.me);
    shmem_sync_all();
    shmem_uint64_sum_reduce(all, round.dest, round.source, words);
    wrong += count_wrong_sums(round, words, round.pes);
    shmem_uint64_sum_exscan(all, round.dest, round.source, words);
    wrong += count_wrong_sums(round, words, round.me);
    shmem_uint64_sum_inscan(all, round.dest, round.source, words);
    return wrong + count_wrong_sums(round, words, round.me + 1);
}

}  // namespace quietus::oshcheck
