// How the routines of the C API are defined.
#pragma once

#define QUIETUS_NO_GENERICS
#include <pshmem.h>
#include <quietus/inline.h>

#include "shmem/call/arguments.h"

// Begins the definition of pNAME, and makes NAME a weak alias that a profiler can replace. The direct path of most
// routines fits in the cache line that they start.
#define ROUTINE(RESULT, NAME, ...)                                            \
    extern "C" [[gnu::weak, gnu::alias("p" #NAME)]] RESULT NAME(__VA_ARGS__); \
    extern "C" [[gnu::aligned(quietus::cache_line)]] RESULT p##NAME(__VA_ARGS__)

// The routine that is being defined, under the name that the user wrote.
#define HERE (quietus::Here{&__func__[1]})

// Defines shmem_NAME and shmem_ctx_NAME, or the same with another PREFIX. PARAMETERS are in parentheses, and the body
// is an expression that may use `ctx`.
#define ROUTINE_WITH_CONTEXT(...) PREFIXED_WITH_CONTEXT(shmem_, __VA_ARGS__)
#define PREFIXED_WITH_CONTEXT(PREFIX, RESULT, NAME, PARAMETERS, ...)                                  \
    ROUTINE(RESULT, PREFIX##NAME, QUIETUS_WITHOUT_PARENTHESES PARAMETERS) {                           \
        const quietus::DefaultContext ctx;                                                            \
        return __VA_ARGS__;                                                                           \
    }                                                                                                 \
    ROUTINE(RESULT, PREFIX##ctx_##NAME, shmem_ctx_t handle, QUIETUS_WITHOUT_PARENTHESES PARAMETERS) { \
        const quietus::NamedContext ctx{handle};                                                      \
        return __VA_ARGS__;                                                                           \
    }

namespace quietus {

// It becomes a Site only where one is needed, so the direct path does not load the return address. Only the routine
// itself, and functions that are always inlined into it, may hold one.
struct Here {
    const char* name;

    [[gnu::always_inline]] operator Site() const { return {name, __builtin_return_address(0)}; }
};

// The two ways in which a routine learns its context. For the default one, the direct path looks up no handle.
struct DefaultContext {
    static shmem_ctx_t handle() { return SHMEM_CTX_DEFAULT; }
    static bool is_valid() { return true; }
};

struct NamedContext {
    shmem_ctx_t value;

    shmem_ctx_t handle() const { return value; }
    bool is_valid() const { return Contexts::is_valid(value); }
};

// Sets `remote` to where `pe` has the `count` elements at `local`. False sends the call to the slow path.
template <size_t element_size, class Ctx>
[[gnu::always_inline]] inline bool reach(Ctx ctx, int pe, const void* local, size_t count, char*& remote) {
    void* found = nullptr;
    size_t room = 0;
    if (!quietus_reach(Contexts::slots(), ctx.handle(), pe, local, 0, &found, &room)) return false;
    remote = static_cast<char*>(found);
    return (__builtin_constant_p(count) && count == 1) || __builtin_expect(count <= room / element_size, true);
}

// The shortest way to another host, for valid calls that are neither checked nor recorded. `attempt` is given the
// context, the PE and the symmetric address of the `bytes` at `local`. False sends the call to the slow path.
template <class Attempt>
[[gnu::always_inline]] inline bool try_quickly(shmem_ctx_t ctx, int pe, const void* local, size_t bytes, Site site,
                                               const Attempt& attempt) {
    const Contexts::Slot& slot = Contexts::slot_of(ctx);
    if (!Contexts::is_valid(ctx) || static_cast<unsigned>(pe) >= slot.routes.pes) return false;
    const std::optional<spml::Address> address = runtime().fabric.memory().own().find(local, bytes);
    if (!address || (runtime().has_several_programs && address->segment() != spml::heap_segment)) return false;
    // An exit from a signal handler must know that this thread may hold a lock.
    const char* outer = this_thread.call.name;
    this_thread.call = site;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool is_done = attempt(slot.object->operations, slot.object->members.pe(pe), *address);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread.call.name = outer;
    return is_done;
}

template <class Word, class Ctx>
[[gnu::always_inline]] inline bool reach_atomically(Ctx ctx, int pe, const void* local, Word*& remote) {
    void* found = nullptr;
    size_t room = 0;
    const bool reached = quietus_reach(Contexts::slots(), ctx.handle(), pe, local, sizeof(Word), &found, &room);
    remote = static_cast<Word*>(found);
    return reached;
}

}  // namespace quietus
