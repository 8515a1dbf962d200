#include "shmem/heap/sparse.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/bits.h"
#include "common/system/descriptor.h"

namespace quietus {
namespace {

constexpr size_t cheaper_than_asking = 64 * kibibyte;

}  // namespace

// SEEK_HOLE would walk on beyond the range, and mincore overlooks pages in swap. So SEEK_DATA finds where a run starts,
// and mincore how far it goes at least.
void SparseMemory::for_each_touched_run(size_t offset, size_t bytes, FunctionRef<void(size_t, size_t)> visit) const {
    const size_t page = page_size();
    const size_t end = offset + bytes;
    std::array<unsigned char, 512> resident{};
    while (offset < end) {
        const off_t data = lseek(file_, static_cast<off_t>(offset), SEEK_DATA);
        if (data < 0 && errno != ENXIO) return visit(offset, end - offset);
        if (data < 0 || static_cast<size_t>(data) >= end) return;
        const size_t first = round_down(data, page);
        const size_t pages = std::min(resident.size(), (end - first + page - 1) / page);
        if (mincore(base_ + first, pages * page, resident.data()) != 0) resident.fill(1);
        size_t run = 1;
        while (run < pages && (resident[run] & 1) != 0) run++;
        offset = std::min(first + run * page, end);
        visit(data, offset - data);
    }
}

void SparseMemory::zero(size_t offset, size_t bytes) const {
    if (bytes <= cheaper_than_asking) return void(std::memset(base_ + offset, 0, bytes));
    zero_touched(offset, bytes);
}

void SparseMemory::zero_touched(size_t offset, size_t bytes) const {
    for_each_touched_run(offset, bytes, [&](size_t run, size_t length) { std::memset(base_ + run, 0, length); });
}

void SparseMemory::copy(size_t to, size_t from, size_t bytes) const {
    if (bytes <= cheaper_than_asking) return void(std::memcpy(base_ + to, base_ + from, bytes));
    size_t done = 0;
    const auto zero_up_to = [&](size_t next) { zero_touched(to + done, next - done); };
    for_each_touched_run(from, bytes, [&](size_t run, size_t length) {
        zero_up_to(run - from);
        std::memcpy(base_ + to + (run - from), base_ + run, length);
        done = run - from + length;
    });
    zero_up_to(bytes);
}

}  // namespace quietus
