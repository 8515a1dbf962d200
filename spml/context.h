// A stream of operations that are ordered and completed together. Each takes the direct path if it can, and otherwise
// goes to the context's worker.
#pragma once

#include <span>

#include "spml/batch/sender.h"
#include "spml/fabric.h"

namespace quietus::spml {

struct Worker;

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
        issue(pe, PutRecord{dest, source, bytes}, blocking);
    }

    [[gnu::always_inline]] void get(int pe, void* dest, Address source, size_t bytes, Blocking blocking) {
        const char* mapped = fabric_.direct(pe, source, bytes);
        if (mapped == nullptr) return issue(pe, GetRecord{dest, source, bytes}, blocking);
        copy(dest, mapped, bytes);
        acquire_fence();
    }

    // `fetched` may be null, and then the call does not block.
    [[gnu::always_inline]] void atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking) {
        if (char* mapped = direct_word(pe, dest, atomic)) return execute(mapped, atomic, fetched);
        issue_atomic(pe, {dest, atomic, fetched}, blocking);
    }

    // An operation that does not block may join any open batch for its target, whichever channel would carry it alone.
    template <class Record>
    [[gnu::always_inline]] bool try_append(int pe, const Record& record) {
        BatchSender* sender = sender_.load(std::memory_order_acquire);
        return sender != nullptr && sender->try_append(pe, record);
    }

    // The signal takes effect after the put.
    void put_signal(int pe, const PutRecord& put, const AtomicRecord& signal, Blocking blocking);
    void put_strided(int pe, Address dest, const void* source, const Strided& shape);
    void get_strided(int pe, void* dest, Address source, const Strided& shape);

    void fence();
    void quiet();
    void quiet(std::span<const int> pes);
    // A quiet but for the processor's fence, for callers that synchronize next.
    void complete() {
        if (sender_.load(std::memory_order_relaxed) != nullptr) complete_on_worker();
    }
    // Waits only until the sources of puts may be used again.
    void complete_locally();
    // For an operation that another PE is waiting for.
    void send_now();

    void set_batch_session(bool on) { in_batch_session_.store(on, std::memory_order_relaxed); }

private:
    char* direct_word(int pe, Address dest, const Atomic& atomic) const {
        return fabric_.atomics_use_ucx() ? nullptr : fabric_.direct(pe, dest, atomic.width);
    }
    void issue(int pe, const PutRecord& put, Blocking blocking);
    void issue(int pe, const GetRecord& get, Blocking blocking);
    void issue_atomic(int pe, const AtomicRecord& record, Blocking blocking);
    void update_by_compare_swap(int pe, const AtomicRecord& record);
    // `done` may be null. The last two are for the router.
    template <class Record>
    void start(int pe, const Record& record, Request* done, bool prefers_batch = false, bool follows_fence = false);
    template <class Record>
    void start_and_await(int pe, const Record& record, Blocking blocking);
    template <class Whole, class Element>
    void transfer_strided(int pe, const Strided& shape, Whole whole, Element element);

    Worker& worker();
    void complete_on_worker();
    void complete(FunctionRef<bool(int)> chosen);

    Fabric& fabric_;
    Kind kind_;
    std::atomic<Worker*> worker_{nullptr};
    std::atomic<BatchSender*> sender_{nullptr};  // the worker's
    std::atomic<bool> in_batch_session_{false};
};

}  // namespace quietus::spml
