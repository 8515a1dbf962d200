/*
 * The direct path of the routines that move one element, for the compiler to inline: on some processors, an empty call
 * into a shared library costs twice as much as the operation. The routines remain the library's. It is called for
 * everything but a valid access to a neighbour, and whenever a profiler has replaced the routine.
 */
#ifndef QUIETUS_INLINE_H
#define QUIETUS_INLINE_H

#pragma GCC system_header

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"
#include "constants.h"
#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * These mirror spml/memory/direct.h and shmem/teams/handles.h. Compiled programs depend on them, so a library with
 * another layout must export that under a new name, and leave zeros under this one.
 */
struct quietus_segment {
    uintptr_t local_;
    size_t limit_;
    char* remote_;
    size_t unused_;
};

struct quietus_context {
    uintptr_t handle_;
    unsigned pes_;
    unsigned atomic_pes_;
    const struct quietus_segment (*routes_)[2];
    void* unused_;
};

extern const void* const quietus_contexts __attribute__((__visibility__("default")));

/* A definition that is only ever inlined. A profiler may give its own in the same file. */
#define QUIETUS_ONLY_INLINED extern __inline__ __attribute__((__gnu_inline__))

#define QUIETUS_RARELY(CONDITION) __builtin_expect(CONDITION, 0)

/*
 * The check of the direct path, for the library's routines too. `atomic_` is the size of an atomic's word, or 0. It
 * sets `remote_` to the target's copy of `local_`, and `room_` to how far from there an element may begin. The segment
 * is chosen without a branch, so heap and globals cost the same, however a program mixes them.
 */
QUIETUS_ONLY_INLINED __attribute__((__always_inline__)) int quietus_reach(const void* contexts_, shmem_ctx_t ctx,
                                                                          int pe, const void* local_, size_t atomic_,
                                                                          void** remote_, size_t* room_) {
    const struct quietus_context* context_ = (const struct quietus_context*)contexts_ + (uint16_t)(uintptr_t)ctx;
    const struct quietus_segment* segment_;
    uintptr_t offset_;
    const int is_default_ = __builtin_constant_p(ctx == SHMEM_CTX_DEFAULT) && ctx == SHMEM_CTX_DEFAULT;
    if (QUIETUS_RARELY(!is_default_ && context_->handle_ != (uintptr_t)ctx)) return 0;
    if (QUIETUS_RARELY((unsigned)pe >= (atomic_ ? context_->atomic_pes_ : context_->pes_))) return 0;
    if (QUIETUS_RARELY(atomic_ && (uintptr_t)local_ % atomic_ != 0)) return 0;
    segment_ = context_->routes_[(unsigned)pe];
    segment_ = (uintptr_t)local_ < segment_->local_ ? segment_ + 1 : segment_;
    offset_ = (uintptr_t)local_ - segment_->local_;
    if (QUIETUS_RARELY(offset_ >= segment_->limit_)) return 0;
    *remote_ = segment_->remote_ + offset_;
    *room_ = segment_->limit_ - offset_;
    return 1;
}

#ifndef QUIETUS_NO_INLINE

/* clang-format off */

/*
 * The statements that follow CONDITION find the target's copy of LOCAL in `remote_`, and return. The first asm hides
 * that the two names differ, and the second keeps the program's own accesses in their place, as a call would.
 */
#define QUIETUS_INLINE_ROUTINE(RESULT, NAME, CTX, PARAMETERS, ARGUMENTS, LOCAL, ATOMIC, CONDITION, ...)       \
    QUIETUS_API RESULT p##NAME PARAMETERS;                                                                    \
    QUIETUS_ONLY_INLINED RESULT NAME PARAMETERS {                                                             \
        RESULT(*routine_) PARAMETERS = NAME;                                                                  \
        void* remote_;                                                                                        \
        size_t room_;                                                                                         \
        __asm__("" : "+r"(routine_));                                                                         \
        if (__builtin_expect((CONDITION) && routine_ == p##NAME &&                                            \
                             quietus_reach(quietus_contexts, CTX, pe, LOCAL, ATOMIC, &remote_, &room_), 1)) { \
            __asm__ __volatile__("" ::: "memory");                                                            \
            __VA_ARGS__                                                                                       \
        }                                                                                                     \
        return routine_ ARGUMENTS;                                                                            \
    }
#define QUIETUS_INLINE_PLAIN(RESULT, SUFFIX, PARAMETERS, ARGUMENTS, ...) \
    QUIETUS_INLINE_ROUTINE(RESULT, shmem_##SUFFIX, SHMEM_CTX_DEFAULT, PARAMETERS, ARGUMENTS, __VA_ARGS__)
#define QUIETUS_INLINE_WITH_CTX(RESULT, SUFFIX, PARAMETERS, ARGUMENTS, ...)                                   \
    QUIETUS_INLINE_ROUTINE(RESULT, shmem_##SUFFIX, SHMEM_CTX_DEFAULT, PARAMETERS, ARGUMENTS, __VA_ARGS__)     \
    QUIETUS_INLINE_ROUTINE(RESULT, shmem_ctx_##SUFFIX, ctx,                                                   \
                           (shmem_ctx_t ctx, QUIETUS_WITHOUT_PARENTHESES PARAMETERS),                         \
                           (ctx, QUIETUS_WITHOUT_PARENTHESES ARGUMENTS), __VA_ARGS__)

#define QUIETUS_STORE(FROM) __builtin_memcpy(remote_, FROM, sizeof *dest); __asm__ __volatile__("" ::: "memory");
#define QUIETUS_LOAD(TO) __builtin_memcpy(TO, remote_, sizeof *source); __atomic_thread_fence(__ATOMIC_ACQUIRE);
#define QUIETUS_IS_ONE_ELEMENT(BUFFER) __builtin_constant_p(nelems) && nelems == 1 && BUFFER != 0

#define QUIETUS_INLINE_TRANSFERS(BEFORE, AFTER, T)                                                            \
    QUIETUS_INLINE_WITH_CTX(void, BEFORE##put##AFTER, (T* dest, const T* source, size_t nelems, int pe),      \
                            (dest, source, nelems, pe), dest, 0, QUIETUS_IS_ONE_ELEMENT(source),              \
                            QUIETUS_STORE(source) return;)                                                    \
    QUIETUS_INLINE_WITH_CTX(void, BEFORE##get##AFTER, (T* dest, const T* source, size_t nelems, int pe),      \
                            (dest, source, nelems, pe), source, 0, QUIETUS_IS_ONE_ELEMENT(dest),              \
                            QUIETUS_LOAD(dest) return;)
#define QUIETUS_INLINE_RMA(UNUSED, N, T)                                                                      \
    QUIETUS_INLINE_WITH_CTX(void, N##_p, (T* dest, T value, int pe), (dest, value, pe), dest, 0, 1,           \
                            QUIETUS_STORE(&value) return;)                                                    \
    QUIETUS_INLINE_WITH_CTX(T, N##_g, (const T* source, int pe), (source, pe), source, 0, 1,                  \
                            T value; QUIETUS_LOAD(&value) return value;)                                      \
    QUIETUS_INLINE_TRANSFERS(N##_, , T)                                                                       \
    QUIETUS_INLINE_TRANSFERS(N##_, _nbi, T)

/* FORM is QUIETUS_INLINE_WITH_CTX, or QUIETUS_INLINE_PLAIN for a deprecated name. */
#define QUIETUS_INLINE_UPDATE(FORM, RESULT, SUFFIX, T, OP)                                                    \
    FORM(RESULT, SUFFIX, (T* dest, T value, int pe), (dest, value, pe), dest, sizeof(T), 1,                   \
         return (RESULT)OP((T*)remote_, value, __ATOMIC_ACQ_REL);)
#define QUIETUS_INLINE_INCREMENT(FORM, RESULT, SUFFIX, T)                                                     \
    FORM(RESULT, SUFFIX, (T* dest, int pe), (dest, pe), dest, sizeof(T), 1,                                   \
         return (RESULT)__atomic_fetch_add((T*)remote_, 1, __ATOMIC_ACQ_REL);)
#define QUIETUS_INLINE_COUNTING(FORM, T, ADD, FETCH_ADD, INC, FETCH_INC)                                      \
    QUIETUS_INLINE_UPDATE(FORM, void, ADD, T, __atomic_fetch_add)                                             \
    QUIETUS_INLINE_UPDATE(FORM, T, FETCH_ADD, T, __atomic_fetch_add)                                          \
    QUIETUS_INLINE_INCREMENT(FORM, void, INC, T)                                                              \
    QUIETUS_INLINE_INCREMENT(FORM, T, FETCH_INC, T)
#define QUIETUS_INLINE_AMO(UNUSED, N, T)                                                                      \
    QUIETUS_INLINE_COUNTING(QUIETUS_INLINE_WITH_CTX, T, N##_atomic_add, N##_atomic_fetch_add,                 \
                            N##_atomic_inc, N##_atomic_fetch_inc)                                             \
    QUIETUS_INLINE_COUNTING(QUIETUS_INLINE_PLAIN, T, N##_add, N##_fadd, N##_inc, N##_finc)                    \
    QUIETUS_INLINE_WITH_CTX(T, N##_atomic_fetch, (const T* source, int pe), (source, pe), source, sizeof(T),  \
                            1, return __atomic_load_n((T*)remote_, __ATOMIC_ACQUIRE);)                        \
    QUIETUS_INLINE_WITH_CTX(void, N##_atomic_set, (T* dest, T value, int pe), (dest, value, pe), dest,        \
                            sizeof(T), 1, __atomic_store_n((T*)remote_, value, __ATOMIC_RELEASE); return;)
#define QUIETUS_INLINE_BITWISE_AMO(UNUSED, N, T)                                                              \
    QUIETUS_INLINE_UPDATE(QUIETUS_INLINE_WITH_CTX, void, N##_atomic_and, T, __atomic_fetch_and)               \
    QUIETUS_INLINE_UPDATE(QUIETUS_INLINE_WITH_CTX, void, N##_atomic_or, T, __atomic_fetch_or)                 \
    QUIETUS_INLINE_UPDATE(QUIETUS_INLINE_WITH_CTX, void, N##_atomic_xor, T, __atomic_fetch_xor)

QUIETUS_EVERY_RMA(QUIETUS_INLINE_RMA, )
QUIETUS_EVERY_AMO(QUIETUS_INLINE_AMO, )
QUIETUS_EVERY_BITWISE_AMO(QUIETUS_INLINE_BITWISE_AMO, )

/* clang-format on */

#endif

#ifdef __cplusplus
}
#endif

#endif
