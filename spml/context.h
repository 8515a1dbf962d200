// A stream of operations that are ordered and completed together. It picks the channel for each: direct, batch or
// native.
#pragma once

#include "spml/fabric.h"

namespace quietus::spml {

// PEs are in world numbering, and addresses have been checked.
class Context {
public:
    enum class Kind { default_context, user };
    Context(Fabric& fabric, Kind kind);
    // Gives its worker back to the pool, with whatever it has not finished.
    ~Context();
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    [[gnu::always_inline]] void put(int pe, Address dest, const void* source, size_t bytes, Blocking blocking) {
        if (char* mapped = fabric_.direct(pe, dest, bytes)) return copy(mapped, source, bytes);
        if (batches(bytes)) return worker().batched.put(pe, dest, source, bytes, blocking);
        worker().native.put(pe, dest, source, bytes, blocking);
    }

    [[gnu::always_inline]] void get(int pe, void* dest, Address source, size_t bytes, Blocking blocking) {
        if (const char* mapped = fabric_.direct(pe, source, bytes)) {
            copy(dest, mapped, bytes);
            return acquire_fence();
        }
        if (batches(bytes)) return worker().batched.get(pe, dest, source, bytes, blocking);
        worker().native.get(pe, dest, source, bytes, blocking);
    }

    // `fetched` may be null, and then the call does not block.
    [[gnu::always_inline]] void atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking) {
        if (!fabric_.atomics_use_ucx()) {
            if (char* mapped = fabric_.direct(pe, dest, atomic.width)) return execute(mapped, atomic, fetched);
            if (batches(0)) return worker().batched.atomic(pe, dest, atomic, fetched, blocking);
        }
        worker().native.atomic(pe, dest, atomic, fetched, blocking);
    }

    // An operation that does not block may join any open batch for its target, whichever channel would carry it alone.
    template <class Record>
    [[gnu::always_inline]] bool try_append(int pe, const Record& record) {
        Worker* used = worker_.load(std::memory_order_acquire);
        return used != nullptr && used->batched.try_append(pe, record);
    }

    void put_strided(int pe, Address dest, const void* source, const Strided& shape);
    void get_strided(int pe, void* dest, Address source, const Strided& shape);

    void fence();
    // The fence between a put and its signal.
    void fence(int pe);
    void quiet();
    void quiet(std::span<const int> pes);
    // A quiet but for the processor's fence, for callers that synchronize next.
    void complete() {
        if (Worker* used = worker_.load(std::memory_order_acquire))
            used->complete(BatchSender::Scope::operations, every_pe);
    }
    // For an operation that another PE is waiting for.
    void send_now();

    void set_batch_session(bool on) { in_batch_session_.store(on, std::memory_order_relaxed); }

private:
    bool batches(size_t bytes) const {
        if (fabric_.batch_mode() == BatchMode::on) return true;
        return fabric_.batch_mode() == BatchMode::automatic && bytes <= largest_record_data &&
               in_batch_session_.load(std::memory_order_relaxed);
    }
    // Whether batches are the only way to `pe`, so that their order is a fence.
    bool keeps_order(int pe) const;
    Worker& worker() {
        Worker* used = worker_.load(std::memory_order_acquire);
        return used != nullptr ? *used : acquire_worker();
    }
    Worker& acquire_worker();
    void complete(FunctionRef<bool(int)> chosen);

    Fabric& fabric_;
    Kind kind_;
    std::atomic<Worker*> worker_{nullptr};
    std::atomic<bool> in_batch_session_{false};
};

}  // namespace quietus::spml
