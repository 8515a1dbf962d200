#include "shmem/heap/pages.h"

#include <algorithm>

#include "common/system/clock.h"
#include "common/system/soft_limit.h"
#include "spml/fabric.h"

namespace quietus {
namespace {

constexpr size_t most_spare = 32 * mebibyte;
// The start of a hole counts as used, so that small blocks come and go there without a chunk changing hands.
constexpr size_t hole_lead = 64 * kibibyte;
constexpr uint8_t seconds_until_given_back = 2;

}  // namespace

HeapPages::HeapPages(spml::Fabric& fabric, size_t capacity, std::function<void()> on_resize)
    : fabric_(fabric),
      base_(fabric.memory().own().segments[spml::heap_segment].base),
      capacity_(capacity),
      on_resize_(std::move(on_resize)),
      uses_ucx_(fabric.uses_ucx()),
      is_pinned_(fabric.channels().uses_native() && fabric.directory().job_has(spml::pins_memory)),
      huge_pages_(base_, fabric.memory().heap_file()) {
    timer_.emplace(fabric.loop(), [this] { tend(); });
    trigger_.emplace(fabric.loop(), [this] { tend(); });
}

void HeapPages::close() {
    timer_.reset();
    trigger_.reset();
}

void HeapPages::take(Allocator::Range block, size_t own_size) {
    const size_t first = block.offset / chunk_size;
    const size_t last = (block.end() - 1) / chunk_size;
    if (block.size >= chunk_size || last >= extent_ || chunks_[first].use != Use::used ||
        chunks_[last].use != Use::used)
        take_chunks(is_pinned_ ? block : Allocator::Range{block.offset, own_size}, first, last + 1);
    if (uses_ucx_) fabric_.register_heap(block.offset, block.size);
}

// `block` is the part that will be filled.
void HeapPages::take_chunks(Allocator::Range block, size_t first, size_t end) {
    const std::lock_guard guard(mutex_);
    if (end > extent_) set_extent(end);
    for (Chunk& chunk : std::span(chunks_).subspan(first, end - first)) {
        if (chunk.use == Use::free) (chunk.is_in_a_loop() ? kept_for_loops_ : spare_)--;
        chunk.use = Use::used;
    }
    if (block.size < chunk_size) return;
    // The chunks of which the block has at least half.
    first = (block.offset + chunk_size / 2) / chunk_size;
    end = std::min(block.end() + chunk_size / 2, capacity_) / chunk_size;
    if (!is_pinned_) {
        huge_pages_.watch(first, end);
        if (huge_pages_.has_work()) wake();
    } else if (block.end() < soft_limit(RLIMIT_MEMLOCK)) {
        huge_pages_.commit(first, end);  // as registration is about to, and pinned pages cannot change
    }
}

void HeapPages::leave_chunks(const Allocator::Freed& freed) {
    const size_t hole_end = freed.hole.end() == capacity_ ? round_up(capacity_, chunk_size) : freed.hole.end();
    const size_t first = std::max(freed.block.offset, round_up(freed.hole.offset + hole_lead, chunk_size)) / chunk_size;
    const size_t end =
        std::min({round_up(freed.block.end() + hole_lead, chunk_size) / chunk_size, hole_end / chunk_size, extent_});
    if (first >= end) return;

    const std::lock_guard guard(mutex_);
    for (size_t index = first; index < end; index++) {
        Chunk& chunk = chunks_[index];
        if (chunk.use != Use::used) continue;
        chunk.use = Use::free;
        chunk.seconds_free = 0;
        (chunk.is_in_a_loop() ? kept_for_loops_ : spare_)++;
        huge_pages_.forget(index, true);
    }
    if (spare_ * chunk_size > most_spare) give_back_spare_chunks();
    if (kept_for_loops_ != 0 && !is_pinned_ && !std::exchange(has_aging_chunks_, true)) {
        next_aging_ = now() + second;
        wake();
    }
}

// Each run goes whole, with its empty chunks: registrations may have kept those until now.
void HeapPages::give_back_spare_chunks() {
    for (size_t end = 0; spare_ != 0;) {
        while (chunks_[end].is_kept()) end++;
        const size_t first = end;
        const size_t spare_before = spare_;
        for (; end < extent_ && !chunks_[end].is_kept(); end++) {
            if (std::exchange(chunks_[end].use, Use::empty) != Use::free) continue;
            chunks_[end].times_given_back++;
            huge_pages_.forget(end, false);
            spare_--;
        }
        if (spare_ != spare_before) give_back(first, end);
    }
}

void HeapPages::give_back(size_t first, size_t end) {
    const size_t accessible = round_down(fabric_.memory().own().segments[spml::heap_segment].size, page_size());
    const size_t limit = std::min(end == extent_ ? capacity_ : end * chunk_size, accessible);
    const spml::HeapRange unpinned = fabric_.deregister_heap({first * chunk_size, limit - first * chunk_size});
    madvise(base_ + unpinned.offset, unpinned.size, MADV_REMOVE);
    if (end == extent_) set_extent(first);
}

void HeapPages::set_extent(size_t chunks) {
    extent_ = chunks;
    if (chunks_.size() < chunks) chunks_.resize(chunks);
    if (fabric_.fit_heap(chunks * chunk_size)) on_resize_();
}

void HeapPages::wake() {
    if (!std::exchange(is_tended_, true)) trigger_->pull();
}

void HeapPages::tend() {
    const std::lock_guard guard(mutex_);
    if (has_aging_chunks_ && now() >= next_aging_) {
        has_aging_chunks_ = age_kept_chunks();
        next_aging_ = now() + second;
    }
    is_tended_ = huge_pages_.has_work() || has_aging_chunks_;
    if (is_tended_) timer_->fire_after(huge_pages_.has_work() ? huge_pages_.step() : 32 * millisecond);
}

// Returns whether any is still to be given back.
bool HeapPages::age_kept_chunks() {
    bool any_left = false;
    for (size_t index = 0; index < extent_; index++) {
        Chunk& chunk = chunks_[index];
        if (chunk.use != Use::free || !chunk.is_in_a_loop() || chunk.seconds_free == seconds_until_given_back) continue;
        if (++chunk.seconds_free < seconds_until_given_back) {
            any_left = true;
            continue;
        }
        madvise(base_ + index * chunk_size, std::min(chunk_size, capacity_ - index * chunk_size), MADV_REMOVE);
        huge_pages_.forget(index, false);
    }
    return any_left;
}

}  // namespace quietus
