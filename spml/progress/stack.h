// The stack of a task, and what the sanitizers must be told about it.
#pragma once

#include "common/base/bits.h"
#include "common/system/descriptor.h"

// Weak, so that they also serve a program that has a sanitizer when the library has none.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, size_t size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)

namespace quietus::spml {

// It grows down, towards a guard that faults.
class Stack {
public:
    enum class Guard : bool { no, yes };

    Stack() = default;
    // Empty, with errno set, if there is no room.
    Stack(size_t size, Guard guard);

    explicit operator bool() const { return top_ != nullptr; }
    char* bottom() const { return memory_.data() + guard_size; }
    Guard guard() const { return guard_; }
    char* top() const { return top_; }
    size_t size() const { return top_ - bottom(); }
    bool holds(const void* pointer) const { return address_of(pointer) - address_of(bottom()) < size(); }

private:
    // A function with a large array would step over a single page.
    static constexpr size_t guard_size = 64 * kibibyte;

    Mapping memory_;
    char* top_ = nullptr;
    Guard guard_ = Guard::no;
};

// A stack as AddressSanitizer and ThreadSanitizer know it. Of a thread's own stack, they tell when it is first left.
class SanitizerFiber {
public:
    void create(const Stack& stack);
    void destroy();

    // The last step before a switch, and the first after it.
    [[gnu::always_inline]] void leave_for(const SanitizerFiber& next) {
        if (__sanitizer_start_switch_fiber != nullptr)
            __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.size_);
        if (__tsan_switch_to_fiber != nullptr) {
            thread_fiber_ = __tsan_get_current_fiber();
            __tsan_switch_to_fiber(next.thread_fiber_, 0);
        }
    }
    [[gnu::always_inline]] void arrive_from(SanitizerFiber& previous) const {
        if (__sanitizer_finish_switch_fiber != nullptr)
            __sanitizer_finish_switch_fiber(fake_stack_, &previous.bottom_, &previous.size_);
    }

private:
    const void* bottom_ = nullptr;
    size_t size_ = 0;
    void* fake_stack_ = nullptr;
    void* thread_fiber_ = nullptr;
};

}  // namespace quietus::spml
