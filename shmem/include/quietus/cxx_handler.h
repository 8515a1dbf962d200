// shmemx::handler: remote calls that each carry one value.
#ifndef QUIETUS_CXX_HANDLER_H
#define QUIETUS_CXX_HANDLER_H

#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "cxx_session.h"

namespace shmemx {
namespace detail {

#if QUIETUS_CAN_BYPASS_LIBRARY && !defined(QUIETUS_NO_INLINE)
QUIETUS_API void library_call(shmemx_handler_t, const void*, size_t, int) __asm__("pshmemx_call");

// The number under which calls join an outbox directly. With 0 none does, so that a profiler's shmemx_call sees them.
inline shmemx_handler_t joining_number(shmemx_handler_t number) {
    void (*routine)(shmemx_handler_t, const void*, size_t, int) = shmemx_call;
    __asm__("" : "+r"(routine));
    return routine == library_call ? number : 0;
}

// As in irregular_inline.h, which Clang's C++ cannot use.
template <size_t bytes>
[[gnu::always_inline]] inline void call(shmemx_handler_t number, shmemx_handler_t joining, const void* item, int pe) {
    if (__builtin_expect(quietus_join_calls(&quietus_outboxes, joining, item, bytes, pe), 1)) return;
    void (*routine)(shmemx_handler_t, const void*, size_t, int) = shmemx_call;
    __asm__("" : "+r"(routine));
    uint64_t copy[4];
    if constexpr (bytes <= sizeof copy) quietus_copy_call(copy, item, bytes), item = copy;
    routine(number, item, bytes, pe);
}
#else
inline shmemx_handler_t joining_number(shmemx_handler_t) { return 0; }

template <size_t bytes>
[[gnu::always_inline]] inline void call(shmemx_handler_t number, shmemx_handler_t, const void* item, int pe) {
    shmemx_call(number, item, bytes, pe);
}
#endif

// What the library points to. It stays in place when its handler moves.
struct receiver {
    receiver() = default;
    receiver(const receiver&) = delete;
    receiver& operator=(const receiver&) = delete;
    virtual ~receiver() = default;

    origin made_in;
    bool is_ready = false;
    bool is_orphaned = false;  // its handler is gone, and so perhaps what the function refers to
    receiver* next_orphan = nullptr;
};

inline receiver* orphans = nullptr;

// After an abandoned session the library still points to a receiver, so that one waits here until it has finalized.
inline void discard(receiver* orphan) noexcept {
    __atomic_store_n(&orphan->is_orphaned, true, __ATOMIC_RELAXED);
    orphan->next_orphan = __atomic_exchange_n(&orphans, nullptr, __ATOMIC_ACQUIRE);
    while (orphan != nullptr) {
        receiver* const first = std::exchange(orphan, orphan->next_orphan);
        if (!first->made_in.is_abandoned()) {
            delete first;
            continue;
        }
        first->next_orphan = __atomic_load_n(&orphans, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&orphans, &first->next_orphan, first, true, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED))
            continue;
    }
}

template <class T, class Function>
class receiver_for final : public receiver {
public:
    explicit receiver_for(Function&& function) : function_(std::move(function)) {}

    static void receive(const void* items, size_t count, int from, void* argument) {
        receiver_for& self = *static_cast<receiver_for*>(argument);
        // Another thread may poll before the constructor has stored the number by which the handler calls itself.
        while (!__atomic_load_n(&self.is_ready, __ATOMIC_ACQUIRE)) continue;
        if (!__atomic_load_n(&self.is_orphaned, __ATOMIC_RELAXED)) self.run(items, count, from);
    }

private:
    static constexpr bool arrives_aligned = alignof(T) <= 8;

    void run(const void* items, size_t count, int from) {
        for (size_t i = 0; i < count; i++) {
            const void* item = static_cast<const char*>(items) + i * sizeof(T);
            if constexpr (!arrives_aligned) item = std::memcpy(aligned_, item, sizeof(T));
            function_(*static_cast<const T*>(item), from);
        }
    }

    Function function_;
    alignas(T) unsigned char aligned_[arrives_aligned ? 1 : sizeof(T)];
};

}  // namespace detail

// Making, destroying and assigning to one are collective over all PEs, unless it is empty. Destroying it drains first,
// so no call outlasts what the function refers to.
template <class T>
class handler {
    static_assert(std::is_trivially_copyable_v<T>, "OpenSHMEM moves only trivially copyable types");
    static constexpr size_t largest = SHMEMX_CALL_MAX_BYTES;
    static_assert(sizeof(T) <= largest, "a remote call carries at most SHMEMX_CALL_MAX_BYTES");

public:
    handler() noexcept = default;

    // `function` takes a const T& and the calling PE. An exception that leaves it ends the job.
    template <class Function, class = std::enable_if_t<!std::is_same_v<Function, handler>>>
    [[gnu::always_inline]] explicit handler(Function function) {
        constexpr bool fits = std::is_invocable_v<Function&, const T&, int>;
        static_assert(fits, "the function of a shmemx::handler<T> takes (const T& item, int from)");
        if constexpr (fits) {
            using receiver = detail::receiver_for<T, Function>;
            auto made = std::make_unique<receiver>(std::move(function));
            number_ = shmemx_register_items(sizeof(T), receiver::receive, made.get());
            joining_ = detail::joining_number(number_);
            receiver_ = made.release();
            __atomic_store_n(&receiver_->is_ready, true, __ATOMIC_RELEASE);
        }
    }

    handler(handler&& other) noexcept { take(other); }
    handler& operator=(handler&& other) noexcept {
        if (this != &other) release(), take(other);
        return *this;
    }
    [[gnu::always_inline]] ~handler() { release(); }

    [[gnu::always_inline]] void operator()(const T& item, int pe) const {
        detail::call<sizeof(T)>(number_, joining_, std::addressof(item), pe);
    }

private:
    void take(handler& other) noexcept {
        number_ = std::exchange(other.number_, 0);
        joining_ = std::exchange(other.joining_, 0);
        receiver_ = std::exchange(other.receiver_, nullptr);
    }

    // The function may still call this handler during the drain.
    [[gnu::always_inline]] void release() noexcept {
        if (receiver_ == nullptr) return;
        if (receiver_->made_in.is_current()) shmemx_unregister(number_);
        detail::discard(std::exchange(receiver_, nullptr));
        number_ = joining_ = 0;
    }

    shmemx_handler_t number_ = 0;
    shmemx_handler_t joining_ = 0;
    // Owned. A smart pointer's calls would take this object's address, and loops would then reload the number.
    detail::receiver* receiver_ = nullptr;
};

}  // namespace shmemx

#endif
