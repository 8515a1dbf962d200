// What the module's generated entry points are made of.
#pragma once

#include "common/base/bits.h"
#include "shmem/fortran/entry.h"
#include "shmem/fortran/module/routines.h"
// After pshmem.h, this has only the check of the direct path.
#include <quietus/inline.h>

#define MODULE_ENTRY(RESULT, SYMBOL, NAME, PARAMETERS, ...)              \
    extern "C" [[gnu::visibility("default")]] RESULT SYMBOL PARAMETERS { \
        const Entry entry{#NAME};                                        \
        const Binding binding(entry.site());                             \
        return static_cast<RESULT>(__VA_ARGS__);                         \
    }

// Each interface in Fortran needs a symbol of its own.
#define MODULE_ALIAS(RESULT, SYMBOL, ORIGINAL, PARAMETERS) \
    extern "C" [[gnu::visibility("default"), gnu::alias(#ORIGINAL)]] RESULT SYMBOL PARAMETERS;

// Moving one element to or from a neighbour is all done here, at the cost of the C routine.
#define QUICK_MODULE_ENTRY(RESULT, SYMBOL, NAME, PARAMETERS, FUNCTION, ...) \
    extern "C" [[gnu::visibility("default")]] RESULT SYMBOL PARAMETERS {    \
        const Entry entry{#NAME};                                           \
        return entry.FUNCTION(__VA_ARGS__);                                 \
    }

namespace quietus::fortran {

inline Count elements(int64_t number) { return {number, false}; }
inline Count bytes(int64_t number) { return {number, true}; }

// A routine that stands for SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD.
using Operator = void(uint64_t*, Integer4, Integer4);
int number_of(Operator* sig_op);

// Where C puts an int that the program wants in another kind.
template <class T>
class Answer {
public:
    explicit Answer(T& variable) : variable_(variable) {}
    ~Answer() { variable_ = value_; }
    Answer(const Answer&) = delete;
    Answer& operator=(const Answer&) = delete;

    int* place() { return &value_; }

private:
    T& variable_;
    int value_ = 0;
};

// As with Fortran's own statements, a failure ends the job unless the program asks for `stat`.
void report(int status, Integer4* stat);
void report(int status, Integer8* stat);

[[noreturn, gnu::cold]] void fail_on_range(Site site, int64_t value, const char* name);
void put_value(Site site, shmem_ctx_t ctx, void* dest, const void* value, size_t size, int pe);
void get_value(Site site, shmem_ctx_t ctx, void* value, const void* source, size_t size, int pe);
void transfer(Site site, routines::Transfer* routine, shmem_ctx_t ctx, const Array& dest, const Array& source,
              int64_t nelems, int pe);

// The entry point under way. Its functions are always inlined, so that they see the program's return address.
class Entry {
public:
    explicit Entry(const char* name) : name_(name) {}

    [[gnu::always_inline]] Site site() const { return {name_, __builtin_return_address(0)}; }

    [[gnu::always_inline]] int narrow(int64_t value, const char* name) const {
        if (value != static_cast<int>(value)) fail_on_range(site(), value, name);
        return static_cast<int>(value);
    }

    template <class T, class Value>
    [[gnu::always_inline]] void p(shmem_ctx_t ctx, T* dest, Value value, int pe) const {
        if (void* remote = neighbours_copy(ctx, dest, sizeof(T), pe)) return store_bytes(remote, static_cast<T>(value));
        const T element = value;
        put_value(site(), ctx, dest, &element, sizeof element, pe);
    }

    template <class T>
    [[gnu::always_inline]] T g(shmem_ctx_t ctx, const T* source, int pe) const {
        if (const void* remote = neighbours_copy(ctx, source, sizeof(T), pe)) {
            const T value = load_bytes<T>(remote);
            __atomic_thread_fence(__ATOMIC_ACQUIRE);
            return value;
        }
        T element;
        get_value(site(), ctx, &element, source, sizeof element, pe);
        return element;
    }

    template <routines::Transfer* routine = routines::put>
    [[gnu::always_inline]] void put(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count,
                                    int pe) const {
        void* remote = is_one_word(source, dest, count) ? neighbours_copy(ctx, dest.start, 1, pe) : nullptr;
        if (remote == nullptr) return transfer(site(), routine, ctx, dest, source, count.number, pe);
        copy_word(remote, source.start, source.element_size);
    }

    template <routines::Transfer* routine = routines::get>
    [[gnu::always_inline]] void get(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count,
                                    int pe) const {
        const void* remote = is_one_word(dest, source, count) ? neighbours_copy(ctx, source.start, 1, pe) : nullptr;
        if (remote == nullptr) return transfer(site(), routine, ctx, dest, source, count.number, pe);
        copy_word(dest.start, remote, dest.element_size);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
    }

    [[gnu::always_inline]] void put_nbi(const auto&... arguments) const { put<routines::put_nbi>(arguments...); }
    [[gnu::always_inline]] void get_nbi(const auto&... arguments) const { get<routines::get_nbi>(arguments...); }

private:
    // Null also while calls are checked or recorded. The direct path's check allows for C's largest element.
    [[gnu::always_inline]] static void* neighbours_copy(shmem_ctx_t ctx, const void* local, size_t size, int pe) {
        void* remote = nullptr;
        size_t room = 0;
        if (size > sizeof(long double) || !quietus_reach(quietus_contexts, ctx, pe, local, 0, &remote, &room))
            return nullptr;
        if (remote == nullptr) __builtin_unreachable();
        return remote;
    }

    [[gnu::always_inline]] static bool is_one_word(const Array& local, const Array& remote, Count count) {
        return count.number == 1 && (local.rank | remote.rank) == 0 && local.start != nullptr &&
               local.element_size == remote.element_size && (local.element_size == 8 || local.element_size == 4);
    }

    [[gnu::always_inline]] static void copy_word(void* to, const void* from, size_t size) {
        size == 8 ? store_bytes(to, load_bytes<uint64_t>(from)) : store_bytes(to, load_bytes<uint32_t>(from));
    }

    const char* name_;
};

}  // namespace quietus::fortran
