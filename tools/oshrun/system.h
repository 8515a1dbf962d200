// Errors, descriptors and libevent objects, as the rest of oshrun uses them.
#pragma once

#include <event2/event.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace quietus::oshrun {

// As the shell and timeout(1) use them.
constexpr int status_usage = 2;
constexpr int status_cannot_run = 126;
constexpr int status_not_found = 127;
constexpr int status_of_signal(int signal) { return 128 + signal; }

// Ends oshrun with one line and a status.
struct Error : std::runtime_error {
    explicit Error(const std::string& sentence, int exit_status = 1)
        : std::runtime_error(sentence), status(exit_status) {}
    int status;
};

// Passes on the result of a system call, or throws when it failed.
inline int checked(int result, const char* action) {
    if (result < 0) throw Error(std::string("cannot ") + action + ": " + strerror(errno));
    return result;
}

// Empty if it is not set.
inline std::string_view variable(const char* name) {
    const char* value = getenv(name);
    return value != nullptr ? value : "";
}

inline std::string absolute(const std::string& path) {
    const std::unique_ptr<char, decltype(&free)> directory(getcwd(nullptr, 0), free);
    return path.starts_with('/') || !directory ? path : std::string(directory.get()) + '/' + path;
}

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor() { reset(); }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    void reset() {
        if (fd_ >= 0) close(std::exchange(fd_, -1));
    }

private:
    int fd_ = -1;
};

// False, with errno, on failure.
inline bool connect_sockets(int type, Descriptor& ours, Descriptor& theirs) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
    return true;
}

class Loop {
public:
    Loop() : base_(event_base_new(), event_base_free) {
        if (!base_) throw Error("cannot create an event loop");
    }
    event_base* get() const { return base_.get(); }
    void run() { event_base_loop(get(), EVLOOP_NO_EXIT_ON_EMPTY); }
    void stop() { event_base_loopbreak(get()); }

private:
    std::unique_ptr<event_base, decltype(&event_base_free)> base_;
};

// Calls `action` whenever a descriptor can be read or, without one, when the time given to `start` has passed.
class Event {
public:
    Event(Loop& loop, std::function<void()> action) : Event(loop, -1, std::move(action)) {}
    Event(Loop& loop, int fd, std::function<void()> action)
        : action_(std::move(action)),
          event_(event_new(loop.get(), fd, fd < 0 ? 0 : EV_READ | EV_PERSIST, fire, this), event_free) {
        if (!event_ || (fd >= 0 && event_add(event_.get(), nullptr) != 0)) throw Error("cannot create an event");
    }
    Event(Event&&) = delete;

    void start(double seconds) {
        const auto whole = static_cast<time_t>(seconds);
        const timeval delay{whole, static_cast<suseconds_t>((seconds - static_cast<double>(whole)) * 1e6)};
        event_base_update_cache_time(event_get_base(event_.get()));
        event_add(event_.get(), &delay);
    }
    bool started() const { return event_pending(event_.get(), EV_TIMEOUT, nullptr) != 0; }
    void cancel() { event_del(event_.get()); }

private:
    static void fire(evutil_socket_t /*fd*/, short /*what*/, void* self) { static_cast<Event*>(self)->action_(); }

    std::function<void()> action_;
    std::unique_ptr<event, decltype(&event_free)> event_;
};

// A descriptor that is watched until it is closed, which its own action may do.
class Channel {
public:
    using Buffer = std::array<char, 4096>;

    Channel(Loop& loop, Descriptor fd, std::function<void()> on_readable)
        : loop_(loop), on_readable_(std::move(on_readable)) {
        replace(std::move(fd));
    }

    int fd() const { return fd_.get(); }
    bool is_open() const { return static_cast<bool>(fd_); }
    void close() {
        event_->cancel();
        fd_.reset();
    }
    // From a socket. Empty when there is nothing to read. Closes the channel at its end.
    std::string_view receive(Buffer& buffer) {
        if (!is_open()) return {};
        ssize_t count = recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        // A process that exits with a message unread resets the socket, which is reported ahead of its own last words.
        if (count < 0 && errno == ECONNRESET) count = recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (count > 0) return {buffer.data(), static_cast<size_t>(count)};
        if (count == 0 || (errno != EAGAIN && errno != EINTR)) close();
        return {};
    }
    // Not from its own action.
    void replace(Descriptor fd) {
        event_ = std::make_unique<Event>(loop_, fd.get(), on_readable_);
        fd_ = std::move(fd);
    }

private:
    Loop& loop_;
    std::function<void()> on_readable_;
    Descriptor fd_;
    std::unique_ptr<Event> event_;
};

}  // namespace quietus::oshrun
