// The frame around every call that leaves the direct path: it names the call for messages, refuses it in the wrong
// phase, and feeds the trace and the profile.
#pragma once

#include <atomic>

#include "common/ending/ending.h"
#include "common/threads/current_call.h"
#include "shmem/observe/call_record.h"

namespace quietus {

void observe_calls(bool traced, bool profiled);
// While there are any, every call takes the unusual way: see postponed.h.
void note_postponed_calls(bool are_any);
bool has_postponed_calls();

class Call {
public:
    // How the call fares once the library is torn down.
    enum Kind {
        operation,     // a mistake, unless the exit handler left it a direct path
        query,         // answers after the exit handler
        synchronizes,  // does nothing after the exit handler
        releases,      // does nothing after that or after shmem_finalize
        any_time,
        annotation,  // at any time, too; it steers the profile and is not counted in it
    };

    [[gnu::always_inline]] explicit Call(Site site, Kind kind = operation, int target = -1, size_t bytes = 0,
                                         const void* address = nullptr)
        : outer_(this_thread.call.name) {
        this_thread.call = site;
        if (this_thread.alias.name != nullptr) [[unlikely]] {
            this_thread.call = this_thread.alias;
        }
        if (!is_ordinary.load(std::memory_order_acquire)) [[unlikely]] {
            begin_unusual(kind, target, bytes, address);
        }
    }
    [[gnu::always_inline]] ~Call() {
        finish_profile();
        this_thread.call.name = outer_;
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    // False for a call that is to do nothing.
    explicit operator bool() const { return __builtin_expect(state_ != State::void_call, true); }
    [[gnu::always_inline]] void finish_profile() {
        if (state_ == State::profiled) [[unlikely]] {
            record();
        }
    }

    // The library is running, and calls are neither traced, profiled nor postponed.
    static inline constinit std::atomic<bool> is_ordinary{false};

private:
    enum class State : char { plain, profiled, void_call };
    [[gnu::cold]] void begin_unusual(Kind kind, int target, size_t bytes, const void* address);
    [[gnu::cold]] void record();

    const char* outer_;
    State state_ = State::plain;
};

}  // namespace quietus
