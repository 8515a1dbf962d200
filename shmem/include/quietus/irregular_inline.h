/*
 * The usual case of shmemx_forall and shmemx_call, for the compiler to inline. As in inline.h, the library's routine is
 * called for every other case, and whenever a profiler has replaced it.
 */
#ifndef QUIETUS_IRREGULAR_INLINE_H
#define QUIETUS_IRREGULAR_INLINE_H

#pragma GCC system_header

#include "outbox.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Lets the caller run the loop itself, on its own stack. It returns the number of the next iteration. Once the library
 * has advanced that too, because an iteration blocked, the caller leaves the rest to it. Null means that the routine
 * must be called instead.
 */
QUIETUS_API size_t* quietus_forall_begin(size_t n, void (*body)(size_t i, void* arg), void* arg);
QUIETUS_API void quietus_forall_end(void);

#if QUIETUS_CAN_INLINE && !defined(QUIETUS_NO_INLINE)

QUIETUS_API void pshmemx_forall(size_t n, void (*body)(size_t i, void* arg), void* arg);
QUIETUS_API void pshmemx_call(shmemx_handler_t handler, const void* data, size_t bytes, int pe);

QUIETUS_ONLY_INLINED void shmemx_forall(size_t n, void (*body)(size_t i, void* arg), void* arg) {
    void (*routine_)(size_t, void (*)(size_t, void*), void*) = shmemx_forall;
    size_t* next_;
    size_t i_;
    __asm__("" : "+r"(routine_));
    next_ = routine_ == pshmemx_forall ? quietus_forall_begin(n, body, arg) : 0;
    if (!next_) return routine_(n, body, arg);
#ifdef __cpp_exceptions
    try {
#endif
        for (i_ = 0; i_ < n && *next_ == i_; i_++) *next_ = i_ + 1, body(i_, arg);
#ifdef __cpp_exceptions
    } catch (...) {
        __builtin_abort();
    }
#endif
    quietus_forall_end();
}

QUIETUS_ONLY_INLINED void shmemx_call(shmemx_handler_t handler, const void* data, size_t bytes, int pe) {
    void (*routine_)(shmemx_handler_t, const void*, size_t, int) = shmemx_call;
    uint64_t copy_[4];
    __asm__("" : "+r"(routine_));
    if (!QUIETUS_RARELY(routine_ != pshmemx_call || !quietus_join_calls(&quietus_outboxes, handler, data, bytes, pe)))
        return;
    /* The library gets a copy, so that the caller's own value may stay in registers. */
    if (QUIETUS_IS_FEW_WORDS(bytes) && bytes != 0 && data) quietus_copy_call(copy_, data, bytes), data = copy_;
    routine_(handler, data, bytes, pe);
}

#endif

#ifdef __cplusplus
}
#endif

#endif
