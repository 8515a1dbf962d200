#include "common/system/event_loop.h"

#include <event2/event.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstring>

#include "common/ending/failure.h"
#include "common/system/clock.h"
#include "common/system/process_limits.h"
#include "common/system/signal_block.h"
#include "common/threads/current_call.h"

namespace quietus {
namespace {

short event_flags(int fd, Event::When when) {
    if (fd < 0) return 0;
    return when == Event::When::readable ? EV_READ | EV_PERSIST : EV_WRITE | EV_PERSIST;
}

// Since Linux 6.12 a thread with a short time slice preempts one that computes on the same core.
void ask_for_short_slices() {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes{};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER) {
        return;
    }
    attributes.runtime = 100 * microsecond;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

event_base* create_base() {
    if (descriptors_are_scarce()) fail("cannot create an event loop: %s", strerror(EMFILE));
    event_config* config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_PRECISE_TIMER);
    event_base* base = event_base_new_with_config(config);
    event_config_free(config);
    if (base == nullptr) fail("cannot create an event loop: %s", strerror(errno));
    return base;
}

}  // namespace

Event::Event(EventLoop& loop, int fd, When when, std::function<void()> handler)
    : handler_(std::move(handler)),
      event_(event_new(
          loop.base_, fd, event_flags(fd, when), [](int, short, void* self) { static_cast<Event*>(self)->handler_(); },
          this)) {}

Event::~Event() { event_free(event_); }

void Event::enable() { event_add(event_, nullptr); }

void Event::fire_after(uint64_t delay) {
    const timeval time = to_timeval(delay);
    event_add(event_, &time);
}

void Event::disable() { event_del(event_); }

bool Event::is_enabled() const { return event_pending(event_, EV_READ | EV_WRITE | EV_TIMEOUT, nullptr) != 0; }

Trigger::Trigger(EventLoop& loop, std::function<void()> handler)
    : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      event_(loop, fd_.get(), Event::When::readable, [this, handler = std::move(handler)] {
          eventfd_t count = 0;
          eventfd_read(fd_.get(), &count);
          handler();
      }) {
    if (!fd_) fail("cannot create an event descriptor: %s", strerror(errno));
    event_.enable();
}

void Trigger::pull() const { ring_event_descriptor(fd_.get()); }

EventLoop::EventLoop()
    : base_(create_base()), has_posted_(std::make_unique<Trigger>(*this, [this] { run_posted(); })) {}

EventLoop::~EventLoop() {
    stop();
    has_posted_.reset();
    event_base_free(base_);
}

void EventLoop::start() {
    const SignalBlock block;
    const auto body = [](void* self) -> void* {
        static_cast<EventLoop*>(self)->run();
        return nullptr;
    };
    const int error = pthread_create(&thread_, nullptr, body, this);
    if (error != 0) fail("cannot start the progress thread: %s", strerror(error));
    running_ = true;
}

void EventLoop::stop() {
    if (!running_) return;
    post([this] { event_base_loopbreak(base_); });
    pthread_join(thread_, nullptr);
    running_ = false;
}

void EventLoop::post(std::function<void()> work) {
    const std::lock_guard guard(posted_mutex_);
    posted_.push_back(std::move(work));
    has_posted_->pull();
}

void EventLoop::run_posted() {
    std::unique_lock guard(posted_mutex_);
    const std::vector<std::function<void()>> posted = std::exchange(posted_, {});
    guard.unlock();
    for (const auto& work : posted) work();
}

void EventLoop::run() {
    this_thread.closes_gate = true;
    pthread_setname_np(pthread_self(), "shmem-progress");
    ask_for_short_slices();
    event_base_loop(base_, EVLOOP_NO_EXIT_ON_EMPTY);
}

void ring_event_descriptor(int fd) { eventfd_write(fd, 1); }

}  // namespace quietus
