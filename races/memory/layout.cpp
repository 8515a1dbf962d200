#include "races/memory/layout.h"

#include <algorithm>
#include <mutex>

#include "common/base/bits.h"
#include "common/checker/checker_services.h"
#include "races/memory/fast_path.h"

constinit quietus::races::WatchedMemory quietus_races_watched;

namespace quietus::races {
namespace {

constexpr size_t largest_page = 64 * kibibyte;

bool holds(uintptr_t start, size_t size, uintptr_t address, size_t bytes) {
    return address - start < size && bytes <= size - (address - start);
}

// Other threads read the table without a lock, and the size tells them that the rest is valid.
void publish_size(Watched& range, size_t size) { __atomic_store_n(&range.size, size, __ATOMIC_RELEASE); }

void watch_neighbour(uintptr_t start, uintptr_t end) {
    Watched& neighbours = quietus_races_watched.neighbours;
    if (neighbours.size != 0) {
        end = std::max(end, neighbours.start + neighbours.size);
        start = std::min(start, neighbours.start);
    }
    neighbours.start = start;
    publish_size(neighbours, end - start);
    quietus_races_watched.has_others = true;
}

}  // namespace

Layout::Layout(int own_pe, int pes) : own_pe_(own_pe), segments_(quietus_checker_services.segments()) {
    uintptr_t globals_end = 0;
    for (size_t index = 1; index < segments_.size(); index++) {
        if (segments_[index].empty()) continue;
        globals_start_ = std::min(globals_start_, round_down(address_of(segments_[index].data()), 8));
        globals_end = std::max(globals_end, address_of(segments_[index].data()) + segments_[index].size());
    }
    globals_size_ = globals_end == 0 ? 0 : globals_end - globals_start_;
    heap_offset_ = round_up(globals_size_ + 8, largest_page);
    windows_.resize(pes * segments_.size());
}

void Layout::watch(void* cells, size_t room) {
    WatchedMemory& watched = quietus_races_watched;
    const uintptr_t heap = address_of(segments_[0].data());
    heap_room_ = std::min(segments_[0].size(), room - heap_offset_);
    watched.heap = {heap, 0, address_of(cells) + heap_offset_ - heap};
    watched.globals = {globals_start_, 0, address_of(cells) - globals_start_};
    publish_size(watched.globals, globals_size_);
}

void Layout::stop_watching() {
    WatchedMemory& watched = quietus_races_watched;
    for (Watched* range : {&watched.heap, &watched.globals, &watched.neighbours}) publish_size(*range, 0);
    watched.has_others = false;
}

std::optional<uint64_t> Layout::offset_of(uintptr_t address, size_t bytes) const {
    const Watched& heap = quietus_races_watched.heap;
    if (holds(heap.start, heap.size, address, bytes)) return heap_offset_ + (address - heap.start);
    if (holds(globals_start_, globals_size_, address, bytes)) return address - globals_start_;
    return std::nullopt;
}

std::optional<Place> Layout::place_of(uintptr_t address, size_t bytes) const {
    if (const std::optional<uint64_t> offset = offset_of(address, bytes)) return Place{own_pe_, *offset};
    for (const Window& window : std::span(windows_.data(), window_count_.load(std::memory_order_acquire))) {
        if (!holds(window.start, window.size, address, bytes)) continue;
        const uint64_t offset = window.place.offset + (address - window.start);
        if (offset + bytes <= end_of_use()) return Place{window.place.pe, offset};
    }
    return std::nullopt;
}

const char* Layout::pointer_to(uint64_t offset) const {
    if (offset >= heap_offset_) return segments_[0].data() + (offset - heap_offset_);
    return reinterpret_cast<const char*>(globals_start_ + offset);
}

uint64_t Layout::end_of_use() const { return heap_offset_ + quietus_races_watched.heap.size; }

void Layout::add_neighbour(int pe, const void* own, const void* theirs) {
    const std::optional<uint64_t> offset = offset_of(address_of(own), 1);
    if (pe == own_pe_ || theirs == nullptr || !offset || place_of(address_of(theirs), 1)) return;
    const std::lock_guard guard(lock_);
    for (const std::span<char> segment : segments_) {
        const size_t inside = address_of(own) - address_of(segment.data());
        if (inside >= segment.size() || window_count_ == windows_.size()) continue;
        const uintptr_t start = address_of(theirs) - inside;
        windows_[window_count_] = {start, segment.size(), {pe, *offset - inside}};
        window_count_++;
        watch_neighbour(start, start + segment.size());
    }
}

void Layout::add_block(const void* block, size_t bytes, SiteId site) {
    Watched& heap = quietus_races_watched.heap;
    if (!holds(heap.start, heap_room_, address_of(block), bytes)) return;
    const size_t inside = address_of(block) - heap.start;
    const std::lock_guard guard(lock_);
    blocks_[heap_offset_ + inside] = {heap_offset_ + inside, bytes, site};
    publish_size(heap, std::max(heap.size, inside + bytes));
}

void Layout::remove_block(const Block& block) {
    const std::lock_guard guard(lock_);
    blocks_.erase(block.offset);
}

std::optional<Layout::Block> Layout::block_at(uint64_t offset) {
    const std::lock_guard guard(lock_);
    const auto after = blocks_.upper_bound(offset);
    if (after == blocks_.begin()) return std::nullopt;
    const Block& block = std::prev(after)->second;
    return offset - block.offset < block.bytes ? std::optional(block) : std::nullopt;
}

}  // namespace quietus::races
