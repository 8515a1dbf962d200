/* How a remote call joins those before it. Compiled programs depend on this layout. */
#ifndef QUIETUS_OUTBOX_H
#define QUIETUS_OUTBOX_H

#pragma GCC system_header

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The data of calls to one PE that all have the same handler and size. Only one thread adds to it. */
struct quietus_outbox {
    char* cursor_;
    char* limit_; /* null while the next call has to go through the library */
    uint64_t kind_;
    uint64_t unused_;
};

struct quietus_outbox_table {
    struct quietus_outbox* of_pe_;
    unsigned pes_; /* 0 on every other thread */
};

extern __thread struct quietus_outbox_table quietus_outboxes
    __attribute__((__visibility__("default"), __tls_model__("initial-exec")));

#define QUIETUS_CALL_KIND(HANDLER, BYTES) ((uint64_t)(uint32_t)(HANDLER) << 32 | (BYTES))
#define QUIETUS_CALL_ROOM(BYTES) ((BYTES) == 0 ? 8 : ((BYTES) + 7) / 8 * 8)

#define QUIETUS_ALWAYS_INLINED extern __inline__ __attribute__((__gnu_inline__, __always_inline__))
#define QUIETUS_IS_FEW_WORDS(BYTES) (__builtin_constant_p(BYTES) && (BYTES) <= 32)

/* A wider load of a value that the caller has just put together would wait for all its stores to reach the cache. */
QUIETUS_ALWAYS_INLINED void quietus_copy_word(void* to_, const void* from_, size_t bytes_, size_t offset_) {
    if (offset_ >= bytes_) return;
    __builtin_memcpy((char*)to_ + offset_, (const char*)from_ + offset_, bytes_ - offset_ < 8 ? bytes_ - offset_ : 8);
}

QUIETUS_ALWAYS_INLINED void quietus_copy_call(void* to_, const void* from_, size_t bytes_) {
    if (QUIETUS_IS_FEW_WORDS(bytes_)) {
        quietus_copy_word(to_, from_, bytes_, 0), quietus_copy_word(to_, from_, bytes_, 8);
        quietus_copy_word(to_, from_, bytes_, 16), quietus_copy_word(to_, from_, bytes_, 24);
    } else if (bytes_ != 0) {
        __builtin_memcpy(to_, from_, bytes_);
    }
}

QUIETUS_ALWAYS_INLINED int quietus_join_calls(const struct quietus_outbox_table* table_, int handler_,
                                              const void* data_, size_t bytes_, int pe_) {
    struct quietus_outbox* box_;
    char* cursor_;
    if (__builtin_expect((unsigned)pe_ >= table_->pes_ || (bytes_ != 0 && !data_), 0)) return 0;
    box_ = table_->of_pe_ + (unsigned)pe_;
    cursor_ = box_->cursor_;
    if (__builtin_expect(box_->kind_ != QUIETUS_CALL_KIND(handler_, bytes_) ||
                             (uintptr_t)cursor_ + QUIETUS_CALL_ROOM(bytes_) >
                                 (uintptr_t)__atomic_load_n(&box_->limit_, __ATOMIC_RELAXED),
                         0))
        return 0;
    quietus_copy_call(cursor_, data_, bytes_);
    __atomic_store_n(&box_->cursor_, cursor_ + QUIETUS_CALL_ROOM(bytes_), __ATOMIC_RELEASE);
    return 1;
}

#ifdef __cplusplus
}
#endif

#endif
