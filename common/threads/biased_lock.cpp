#include "common/threads/biased_lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace quietus {
namespace {

std::atomic<bool> can_fence_other_threads{false};

}  // namespace

void BiasedLock::prepare_process() {
    can_fence_other_threads = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void BiasedLock::end_favour() {
    if (std::exchange(last_holder_, &this_thread) != &this_thread) streak_ = 0;
    if (!favoured_.load(std::memory_order_relaxed)) return;
    favoured_ = false;
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

void BiasedLock::lock_fairly() {
    lock_.lock();
    end_favour();
    while (inside_.load(std::memory_order_acquire)) sched_yield();
    if (++streak_ < streak_for_favour || !can_fence_other_threads) return;
    if (candidate_.load(std::memory_order_relaxed) == nullptr) candidate_ = &this_thread;
    if (is_candidate()) favoured_.store(true, std::memory_order_relaxed);
}

bool BiasedLock::try_lock_fairly() {
    if (!lock_.try_lock()) return false;
    end_favour();
    if (!inside_.load(std::memory_order_acquire)) return true;
    lock_.unlock();
    return false;
}

}  // namespace quietus
