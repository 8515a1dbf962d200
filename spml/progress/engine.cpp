#include "spml/progress/engine.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <utility>

#include "common/ending/failure.h"

namespace quietus::spml {

void Engine::open() {
    timer_ = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer_ < 0) fail("cannot create a timer: %s", strerror(errno));
    armed_for_ = Deadline::never;
    next_look.clear();
}

void Engine::close() {
    const std::lock_guard guard(lock_);
    count_ = 0;
    ::close(std::exchange(timer_, -1));
}

void Engine::add(Source& source) {
    const std::lock_guard guard(lock_);
    sources_[count_] = &source;
    count_++;
}

void Engine::remove(const Source& source) {
    for (std::atomic<Source*>& listed : sources_) {
        if (listed == &source) listed = nullptr;
    }
}

bool Engine::poll() {
    // A thread that polls less than this does not serve the other PEs well enough.
    constexpr unsigned polls_that_count = 16;
    [[gnu::tls_model("initial-exec")]] static constinit thread_local unsigned polls = 0;
    if (count_.load(std::memory_order_relaxed) == 0) return false;
    if (++polls % polls_that_count == 0) note_polling(now());
    bool did_work = false;
    for_each_source([&](Source& source) { did_work |= source.poll(); });
    return did_work;
}

void Engine::flush() {
    for_each_source([](Source& source) {
        if (source.deadline.awaits_program()) source.deadline.note_program(now());
        source.flush();
    });
}

// Setting the timer is a system call, so it is moved only if it would expire in less than half the time that is left
// until the earliest deadline.
void Engine::note_polling(uint64_t time) {
    polled_at_.store(time, std::memory_order_relaxed);
    if (next_look.is_set()) next_look.put_off(time + Deadline::longest);
    const uint64_t due = earliest_deadline();
    if (due == Deadline::never || armed_for_ >= time / 2 + due / 2 || due <= time) return;
    const std::lock_guard guard(lock_);
    armed_for_ = Deadline::never;  // a thread that sets a deadline from here on will come for the lock
    arm(earliest_deadline());
}

uint64_t Engine::earliest_deadline() const {
    uint64_t due = next_look.due();
    for_each_source([&](const Source& source) { due = std::min(due, source.deadline.due()); });
    return due;
}

void Engine::wake_for(const Deadline& deadline) {
    if (deadline.due() >= armed_for_) return;
    const std::lock_guard guard(lock_);
    if (const uint64_t due = deadline.due(); due < armed_for_) arm(due);
}

void Engine::note_expiry() {
    const std::lock_guard guard(lock_);
    if (uint64_t expiries = 0; read(timer_, &expiries, sizeof expiries) > 0) armed_for_ = Deadline::never;
}

void Engine::arm(uint64_t due) {
    armed_for_ = due;
    const itimerspec time{{}, due != Deadline::never ? to_timespec(due) : timespec{}};
    timerfd_settime(timer_, TFD_TIMER_ABSTIME, &time, nullptr);
}

}  // namespace quietus::spml
