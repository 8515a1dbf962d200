// An allocator inside the file that the PEs share. Each maps that at an address of its own, so blocks are offsets.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <utility>

#include "common/base/bits.h"
#include "common/checker/checker_services.h"
#include "common/threads/spin_lock.h"
#include "races/model/clock.h"

namespace quietus::races {

// Like everything in that file, it starts as zeros. Its storage follows it.
class Pool {
public:
    using Block = uint32_t;  // 0 is none
    static constexpr size_t capacity = gibibyte;

    static size_t rounded(size_t bytes) { return bytes <= 256 ? round_up(bytes, unit) : std::bit_ceil(bytes); }

    Block allocate(size_t bytes) {
        const std::lock_guard guard(lock_);
        Block& first_free = free_[size_class(bytes)];
        if (first_free != 0) return std::exchange(first_free, *at<Block>(first_free));
        const size_t start = sizeof(Pool) + used_;
        if (start + rounded(bytes) > capacity)
            quietus_checker_services.fail("the race checker has no room for its records");
        used_ += rounded(bytes);
        return static_cast<Block>(start / unit);
    }
    void release(Block block, size_t bytes) {
        const std::lock_guard guard(lock_);
        *at<Block>(block) = std::exchange(free_[size_class(bytes)], block);
    }
    template <class T>
    T* at(Block block) {
        return reinterpret_cast<T*>(reinterpret_cast<char*>(this) + size_t{block} * unit);
    }

private:
    static constexpr size_t unit = 8;
    static size_t size_class(size_t bytes) {
        return bytes <= 256 ? rounded(bytes) / unit : 32 + std::bit_width(bytes - 1);
    }

    SpinLock lock_;
    size_t used_;
    std::array<Block, 72> free_;
};

// The clock of a flag, a lock or a meeting: all that was known to those who have released it.
class SharedClock {
public:
    void absorb(Pool& pool, std::span<const Tick> known, std::span<const Tick> extra, Clock& scratch) {
        const std::lock_guard guard(lock_);
        scratch.assign({pool.at<Tick>(block_), size_});
        const bool has_learnt = scratch.join(known);
        if (!scratch.join(extra) && !has_learnt) return;
        const std::span<const Tick> ticks = scratch.ticks();
        if (ticks.size() > room_) {
            if (room_ != 0) pool.release(block_, room_ * sizeof(Tick));
            room_ = std::bit_ceil(ticks.size());
            block_ = pool.allocate(room_ * sizeof(Tick));
        }
        std::copy(ticks.begin(), ticks.end(), pool.at<Tick>(block_));
        size_ = ticks.size();
        version_.store(version() + 1, std::memory_order_release);
    }
    void teach(Pool& pool, Clock& clock) {
        const std::lock_guard guard(lock_);
        clock.join({pool.at<Tick>(block_), size_});
    }
    uint64_t version() const { return version_.load(std::memory_order_acquire); }

private:
    SpinLock lock_;
    Pool::Block block_;
    uint32_t size_;
    uint32_t room_;
    std::atomic<uint64_t> version_;
};

}  // namespace quietus::races
