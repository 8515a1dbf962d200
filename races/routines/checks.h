// From the arguments of a family of routines to the rules. Thousands of routines call these, so nothing is inline.
// An object is made before the library's call and destroyed after it.
#pragma once

#include "races/routines/routine.h"

namespace quietus::races {

struct Strides {
    ptrdiff_t dest;
    ptrdiff_t source;
    size_t block;
};

void check_put(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source, size_t count,
               size_t size, Blocking blocking);
void check_get(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source, size_t count,
               size_t size, Blocking blocking);
void check_put_signal(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source,
                      size_t count, size_t size, const uint64_t* signal, uint64_t value, int operation,
                      Blocking blocking);
void check_strided(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source,
                   const Strides& strides, size_t blocks, size_t size,
                   void (Operation::*transfer)(const Extent&, const Extent&, Blocking));

// The target of an atomic.
struct Word {
    template <class T>
    [[gnu::always_inline]] Word(const T* pointer) : address(pointer), size(sizeof(T)), atomicity(Atomicity::of<T>()) {}

    const void* address;
    uint8_t size;
    Atomicity atomicity;
};

void check_atomic(const Routine& routine, shmem_ctx_t ctx, int pe, Word word, bool writes, const void* result);

class CheckedFetch {
public:
    CheckedFetch(const Routine& routine, shmem_ctx_t ctx, int pe, Word word, bool writes);
    ~CheckedFetch();

private:
    std::optional<Operation> operation_;
    Extent word_;
};

// A wait or a test. It is no access, and even one that fails has seen values.
class CheckedWatch {
public:
    CheckedWatch(const Routine& routine, const void* flags, size_t size, size_t count = 1, const int* status = nullptr);
    ~CheckedWatch();
    // The routine has told of this element alone, unless it is SIZE_MAX.
    size_t only(size_t index) { return only_ = index; }
    // The routine has told of this value of its one flag.
    uint64_t saw(uint64_t value) { return *(value_ = value); }

private:
    const Routine& routine_;
    Extent flags_;
    const int* status_;
    size_t only_ = SIZE_MAX;
    std::optional<uint64_t> value_;
};

class CheckedOrdering {
public:
    CheckedOrdering(const Routine& routine, shmem_ctx_t ctx, Ordering::Kind kind);
    CheckedOrdering(const Routine& routine, shmem_ctx_t ctx, const int* ranks, size_t count);
    ~CheckedOrdering();

private:
    std::optional<Ordering> ordering_;
};

// For routines that imply a quiet, which others may learn of before they return.
void imply_quiet(const Routine& routine, unsigned context = default_context);

// The library may put off a collective while an exception unwinds, and then makes it where the checker cannot see.
bool was_postponed(const Routine& routine);

struct ActiveSet {
    int start;
    int log_stride;
    int size;
    const void* sync;
};

// What a collective does with its buffers.
struct Buffering {
    enum Shape { none, each, broadcast, broadcast_to_others, collect, fcollect, alltoall };

    Shape shape = none;
    const void* dest = nullptr;
    const void* source = nullptr;
    size_t count = 0;
    size_t size = 1;
    int root = 0;
    ptrdiff_t dest_stride = 1;
    ptrdiff_t source_stride = 1;

    Extent read(const Team& team, int own_pe) const;
    // For a collect, that depends on the other members.
    Extent written(const Team& team, int own_pe) const;
};

class CheckedCollective {
public:
    CheckedCollective(const Routine& routine, shmem_team_t team, const Buffering& buffering = {});
    CheckedCollective(const Routine& routine, const ActiveSet& set, const Buffering& buffering = {});
    ~CheckedCollective();
    // For a collective that writes more or fewer elements than it reads.
    void set_written(size_t count) { buffering_.count = count; }
    // Null for a call that is not checked.
    const Turn* turn() const { return meeting_ ? &meeting_->turn() : nullptr; }

private:
    void enter(const Turn& turn);

    const Routine& routine_;
    Buffering buffering_;
    std::optional<Meeting> meeting_;
};

}  // namespace quietus::races

#define UPDATE(CALL, CTX, ...)                           \
    check_atomic(routine, CTX, pe, dest, true, nullptr); \
    CALL(dest, __VA_ARGS__)
#define FETCHING_UPDATE(CALL, CTX, ...)                     \
    const CheckedFetch check(routine, CTX, pe, dest, true); \
    return CALL(dest, __VA_ARGS__)
#define NONBLOCKING_UPDATE(CALL, CTX, ...)             \
    check_atomic(routine, CTX, pe, dest, true, fetch); \
    CALL(fetch, dest, __VA_ARGS__)

#define ORDERING_ROUTINES(PREFIX, NAME, KIND)                                                                        \
    ROUTINE(void, PREFIX##_##NAME, (), const CheckedOrdering check(routine, SHMEM_CTX_DEFAULT, Ordering::KIND);      \
            library())                                                                                               \
    ROUTINE(void, PREFIX##_ctx_##NAME, (shmem_ctx_t ctx), const CheckedOrdering check(routine, ctx, Ordering::KIND); \
            library(ctx))
