// A libevent loop, which the progress thread runs. It takes no locks, so events may be made and changed only on that
// thread, or while it is not running.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "common/system/descriptor.h"

struct event;
struct event_base;

namespace quietus {

class EventLoop;

// Calls its handler while a descriptor is ready, or once when a delay is over.
class Event {
public:
    enum class When { readable, writable };

    Event(EventLoop& loop, int fd, When when, std::function<void()> handler);
    Event(EventLoop& loop, std::function<void()> handler) : Event(loop, -1, When::readable, std::move(handler)) {}
    ~Event();
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;

    void enable();
    void fire_after(uint64_t delay);
    void disable();
    bool is_enabled() const;

private:
    std::function<void()> handler_;
    event* event_;
};

// An event that any thread, or a signal handler, may trigger.
class Trigger {
public:
    Trigger(EventLoop& loop, std::function<void()> handler);
    void pull() const;

private:
    Descriptor fd_;
    Event event_;
};

class EventLoop {
public:
    EventLoop();
    ~EventLoop();
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;

    void start();
    void stop();
    // Any thread may have the loop's thread run this.
    void post(std::function<void()> work);

private:
    friend class Event;
    void run();
    void run_posted();

    event_base* base_;
    std::mutex posted_mutex_;
    std::vector<std::function<void()>> posted_;
    std::unique_ptr<Trigger> has_posted_;
    pthread_t thread_{};
    bool running_ = false;
};

void ring_event_descriptor(int fd);

}  // namespace quietus
