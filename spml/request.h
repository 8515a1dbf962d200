// Anything that completes later. It can be tested, awaited, or given a continuation.
#pragma once

#include <atomic>
#include <cstdint>

namespace quietus::spml {

// Whether a call returns only when its local buffer may be used again.
enum class Blocking : bool { no, yes };

// Whether a wait inside a task suspends it, so that other tasks run meanwhile. Otherwise the thread waits in place.
// docs/irregular.md says which routines may switch.
enum class Switch : bool { never, allowed };

// A request counts the parts that are under way, such as one acknowledgement for each PE that a quiet has asked.
// It stays where it is until it is done.
class Request {
public:
    // Runs on whichever thread finishes the last part, possibly under a worker's lock, so it must not wait.
    using Continuation = void (*)(Request& done, void* argument);

    explicit Request(int pe = -1) : pe_(pe) {}
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;

    // A PE on which it depends, for messages.
    int pe() const { return pe_.load(std::memory_order_relaxed); }

    bool test() const { return state_.load(std::memory_order_acquire) < one_part; }
    void await(Switch others) {
        if (!test()) await_unfinished(others);
    }
    // Once all parts have been added. It runs at once if they are finished, and may destroy or reuse the request.
    void then(Continuation continuation, void* argument = nullptr) {
        continuation_ = continuation;
        argument_ = argument;
        if (state_.fetch_or(is_continued, std::memory_order_acq_rel) < one_part) run_continuation();
    }

    // For the code that does the work.
    void add_part(int pe) {
        pe_.store(pe, std::memory_order_relaxed);
        state_.fetch_add(one_part, std::memory_order_relaxed);
    }
    void finish_part() {
        if (state_.fetch_sub(one_part, std::memory_order_acq_rel) == (one_part | is_continued)) run_continuation();
    }

private:
    static constexpr uint32_t is_continued = 1;
    static constexpr uint32_t one_part = 2;

    void await_unfinished(Switch others);
    void run_continuation() {
        state_.store(0, std::memory_order_relaxed);
        continuation_(*this, argument_);
    }

    std::atomic<uint32_t> state_{0};
    std::atomic<int> pe_;
    Continuation continuation_ = nullptr;
    void* argument_ = nullptr;
};

// For a request from `new`, once all its parts have been added. It becomes a part of `parent`, if there is one.
template <class Owned>
void delete_when_done(Owned* request, Request* parent = nullptr) {
    if (parent != nullptr) parent->add_part(request->pe());
    const auto finish = [](Request& done, void* whole) {
        delete static_cast<Owned*>(&done);
        if (whole != nullptr) static_cast<Request*>(whole)->finish_part();
    };
    request->then(finish, parent);
}

}  // namespace quietus::spml
