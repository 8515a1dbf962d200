// The usual case in a run of small operations between hosts, for the routines to inline: a batch is open for the
// target, and nobody else wants the worker. A call through to the library's next layer would cost a third more.
#pragma once

#include "spml/channel/worker.h"
#include "spml/context.h"
#include "spml/iterations.h"

namespace quietus::spml {

// Where an operation has joined a batch.
struct Context::Joined {
    const Link* link = nullptr;
    uint64_t batch = 0;

    explicit operator bool() const { return link != nullptr; }
    [[gnu::always_inline]] void await(int pe) const { Iterations::running()->await_batch(link->completed, batch, pe); }
};

// An operation joins any batch that is open for its target, whichever channel would carry it alone.
template <Context::Locking locking, class Record>
[[gnu::always_inline]] inline Context::Joined Context::join_batch(int pe, const Record& record) {
    Worker* used = worker_.load(std::memory_order_acquire);
    if (used == nullptr) return {};
    if constexpr (std::is_same_v<Record, AtomicRecord>) {
        if (!batches_atomics_) return {};
    } else if (record.bytes > largest_record_data) {
        return {};
    }
    constexpr bool is_cheap = locking == Locking::cheaply;
    UcxWorker& lock = *used->ucx;
    if (!(is_cheap ? lock.try_lock_cheaply() : (lock.lock(), true))) return {};
    const Link* link = used->sender.try_append(pe, record);
    const Joined joined{link, link != nullptr ? link->sequence : 0};
    is_cheap ? lock.unlock_cheaply() : lock.unlock();
    return joined;
}

// Other iterations may use `dest` while this one is suspended, so the answer arrives elsewhere.
template <class RecordFor>
[[gnu::always_inline]] inline bool Context::try_fetch(int pe, void* dest, size_t bytes, RecordFor record_for) {
    Task* const task = this_thread.task;
    if (task == nullptr || bytes > task->fetched.size()) return false;
    const Joined joined = join_batch<Locking::cheaply>(pe, record_for(task->fetched.data()));
    if (!joined) return false;
    joined.await(pe);
    copy(dest, task->fetched.data(), bytes);
    return true;
}

[[gnu::always_inline]] inline bool Context::try_put(int pe, Address dest, const void* source, size_t bytes) {
    return static_cast<bool>(join_batch<Locking::cheaply>(pe, PutRecord{dest, source, bytes}));
}

[[gnu::always_inline]] inline bool Context::try_get(int pe, void* dest, Address source, size_t bytes,
                                                    Blocking blocking) {
    const auto record_for = [&](void* arrival) { return GetRecord{arrival, source, bytes}; };
    if (blocking == Blocking::yes) return try_fetch(pe, dest, bytes, record_for);
    return static_cast<bool>(join_batch<Locking::cheaply>(pe, record_for(dest)));
}

[[gnu::always_inline]] inline bool Context::try_atomic(int pe, Address dest, const Atomic& atomic, void* fetched,
                                                       Blocking blocking) {
    const auto record_for = [&](void* arrival) { return AtomicRecord{dest, atomic, arrival}; };
    if (blocking == Blocking::yes) return try_fetch(pe, fetched, atomic.width, record_for);
    return static_cast<bool>(join_batch<Locking::cheaply>(pe, record_for(fetched)));
}

}  // namespace quietus::spml
