// The atomics of C, C++ and OpenMP. The compiler leaves the operation itself to its hook.
#include <cxxabi.h>

#include "races/next.h"
#include "races/rules/operations.h"

namespace quietus::races {
namespace {

// A relaxed store releases only after a fence. Every load acquires, since its fence would come later.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool has_fenced = false;

void before_update(const volatile void* word, size_t bytes, int order, uintptr_t caller) {
    const Entry thread;
    if (!thread) return;
    const char* const what = "atomic update";
    if (const std::optional<Place> place = thread->checker().layout->place_of(address_of(word), bytes)) {
        Operation(*thread, thread->site(what, caller), default_context, place->pe)
            .store_flag(*place, Extent::of(word, 1, bytes), Atomicity::of_processor());
    } else if (has_threads && (order != __ATOMIC_RELAXED || has_fenced)) {
        thread->release(word, thread->site(what, caller));
    }
}

template <class T>
T after_load(const volatile T* word, T value) {
    if (const Entry thread; thread) {
        thread->observe_later(word, sizeof(T));
        thread->catch_up();
    }
    return value;
}

// One lock serves for the 16-byte atomics, which would otherwise need libatomic.
template <class T>
bool compare_and_swap(volatile T* word, T* expected, T value) {
    if constexpr (sizeof(T) <= 8) {
        return __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    } else {
        static constinit SpinLock lock;
        const std::lock_guard guard(lock);
        const T found = *word;
        if (found == *expected) *word = value;
        return std::exchange(*expected, found) == found;
    }
}

template <class T>
T load(const volatile T* word) {
    if constexpr (sizeof(T) <= 8) {
        return __atomic_load_n(word, __ATOMIC_SEQ_CST);
    } else {
        T found = 0;
        compare_and_swap(const_cast<volatile T*>(word), &found, found);
        return found;
    }
}

template <class T, class Change>
T update(volatile T* word, int order, uintptr_t caller, const Change& change) {
    before_update(word, sizeof(T), order, caller);
    T old = load(word);
    while (!compare_and_swap(word, &old, static_cast<T>(change(old)))) continue;
    return old;
}

template <class T>
bool compare_exchange(volatile T* word, T* expected, T value, int order, uintptr_t caller) {
    before_update(word, sizeof(T), order, caller);
    const bool is_exchanged = compare_and_swap(word, expected, value);
    after_load(word, value);
    return is_exchanged;
}

}  // namespace

#define UPDATE_HOOK(BITS, T, NAME, RESULT)                                                                    \
    EXPORTED T __tsan_atomic##BITS##_##NAME(volatile T* word, T value, int order) {                           \
        return after_load(word, update(word, order, CALLER, [&]([[maybe_unused]] T old) { return RESULT; })); \
    }
#define EXCHANGE_HOOK(BITS, T, STRENGTH)                                                                              \
    EXPORTED int __tsan_atomic##BITS##_compare_exchange_##STRENGTH(volatile T* word, T* expected, T value, int order, \
                                                                   int /*failure_order*/) {                           \
        return compare_exchange(word, expected, value, order, CALLER);                                                \
    }
#define ATOMIC_HOOKS(BITS, T)                                                                               \
    EXPORTED T __tsan_atomic##BITS##_load(const volatile T* word, int /*order*/) {                          \
        return after_load(word, load(word));                                                                \
    }                                                                                                       \
    EXPORTED void __tsan_atomic##BITS##_store(volatile T* word, T value, int order) {                       \
        update(word, order, CALLER, [&](T /*old*/) { return value; });                                      \
    }                                                                                                       \
    EXPORTED T __tsan_atomic##BITS##_compare_exchange_val(volatile T* word, T expected, T value, int order, \
                                                          int /*failure_order*/) {                          \
        compare_exchange(word, &expected, value, order, CALLER);                                            \
        return expected;                                                                                    \
    }                                                                                                       \
    EXCHANGE_HOOK(BITS, T, strong)                                                                          \
    EXCHANGE_HOOK(BITS, T, weak)                                                                            \
    UPDATE_HOOK(BITS, T, exchange, value)                                                                   \
    UPDATE_HOOK(BITS, T, fetch_add, old + value)                                                            \
    UPDATE_HOOK(BITS, T, fetch_sub, old - value)                                                            \
    UPDATE_HOOK(BITS, T, fetch_and, (old & value))                                                          \
    UPDATE_HOOK(BITS, T, fetch_or, old | value)                                                             \
    UPDATE_HOOK(BITS, T, fetch_xor, old ^ value)                                                            \
    UPDATE_HOOK(BITS, T, fetch_nand, ~(old & value))

ATOMIC_HOOKS(8, uint8_t)
ATOMIC_HOOKS(16, uint16_t)
ATOMIC_HOOKS(32, uint32_t)
ATOMIC_HOOKS(64, uint64_t)
ATOMIC_HOOKS(128, __uint128_t)

EXPORTED void __tsan_atomic_thread_fence(int /*order*/) {
    has_fenced = true;
    std::atomic_thread_fence(std::memory_order_seq_cst);
}
EXPORTED void __tsan_atomic_signal_fence(int /*order*/) {}

// The guard of a function's static variable is an atomic, which the C++ library sets and the program loads.
EXPORTED int __wrap___cxa_guard_acquire(abi::__guard* guard) {
    return after_load(guard, abi::__guard(abi::__cxa_guard_acquire(guard)));
}
EXPORTED void __wrap___cxa_guard_release(abi::__guard* guard) {
    before_update(guard, sizeof *guard, __ATOMIC_RELEASE, CALLER);
    abi::__cxa_guard_release(guard);
}

// The annotations that libraries make when they find themselves instrumented.
EXPORTED void __tsan_acquire(void* object) { acquire_object(object); }
EXPORTED void __tsan_release(void* object) { release_object(object, "__tsan_release", CALLER); }
EXPORTED void __tsan_mutex_post_lock(void* mutex, unsigned /*flags*/, int /*recursion*/) { acquire_object(mutex); }
EXPORTED int __tsan_mutex_pre_unlock(void* mutex, unsigned /*flags*/) {
    return release_object(mutex, "an unlock", CALLER), 0;
}
#define IGNORED_ANNOTATION(NAME) \
    EXPORTED void __tsan_mutex_##NAME(void* /*mutex*/, unsigned /*flags*/) {}
IGNORED_ANNOTATION(create)
IGNORED_ANNOTATION(destroy)
IGNORED_ANNOTATION(pre_lock)
IGNORED_ANNOTATION(post_unlock)
IGNORED_ANNOTATION(pre_signal)
IGNORED_ANNOTATION(post_signal)

}  // namespace quietus::races
