#include "common/threads/backoff.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>

#include "common/system/clock.h"

namespace quietus {
namespace {

constexpr unsigned yields_before_timing = 16;
constexpr uint64_t yielding_time = 5 * millisecond;
// Another PE's store to shared memory wakes no sleeper, so each sleep is a small share of the time already waited.
constexpr uint64_t spell_divisor = 64;
constexpr uint64_t longest_spell = 10 * millisecond;

std::atomic<uint32_t> bell{0};
std::atomic<int> sleepers{0};

}  // namespace

bool Backoff::pause(uint32_t bell_seen) {
    if (polls_ < spins_ + yields_before_timing) {
        if (polls_++ >= spins_) sched_yield();
        return false;
    }
    const uint64_t time = now();
    if (idle_since_ == 0) idle_since_ = time;
    if (time - idle_since_ < yielding_time) {
        sched_yield();
        return false;
    }
    const timespec spell = to_timespec(std::min((time - idle_since_) / spell_divisor, longest_spell));
    sleepers++;
    syscall(SYS_futex, &bell, FUTEX_WAIT_PRIVATE, bell_seen, &spell, nullptr, 0);
    sleepers--;
    return true;
}

uint32_t sleeper_bell() { return bell.load(std::memory_order_acquire); }

void wake_sleepers() {
    bell++;
    if (sleepers > 0) syscall(SYS_futex, &bell, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace quietus
