// Operations that are ordered and completed together. Each takes the direct path if it can, and otherwise goes to the
// context's worker.
#pragma once

#include <span>

#include "spml/fabric.h"
#include "spml/memory.h"

namespace quietus::spml {

struct Worker;

// PEs are in world numbering, and addresses have been checked. Only the calls that say so may switch to another
// iteration, and they write their results after they have resumed.
class Context {
public:
    enum class Kind { default_context, user };
    Context(Fabric& fabric, Kind kind);
    // Gives its worker back to the pool, with whatever it has not finished.
    ~Context();
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    void put(int pe, Address dest, const void* source, size_t bytes, Blocking blocking);
    // The signal takes effect after the put.
    void put_signal(int pe, Address dest, const void* source, size_t bytes, Address word, const Atomic& signal,
                    Blocking blocking);
    void put_strided(int pe, Address dest, const void* source, const Strided& shape);
    // These may switch, if they block. `fetched` may be null, and then the atomic does not block.
    void get(int pe, void* dest, Address source, size_t bytes, Blocking blocking);
    void get_strided(int pe, void* dest, Address source, const Strided& shape);
    void atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking);
    // The same operations where they are quickest; quick_operations.h has them. False means that nothing was done.
    inline bool try_put(int pe, Address dest, const void* source, size_t bytes);
    inline bool try_get(int pe, void* dest, Address source, size_t bytes, Blocking blocking);
    inline bool try_atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking);

    void fence();
    // These two may switch.
    void quiet();
    void quiet(std::span<const int> pes);
    // A quiet but for the processor's fence, for callers that synchronize next.
    void complete(Switch others) {
        if (worker_.load(std::memory_order_relaxed) != nullptr) complete_all(others);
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
    struct Joined;
    enum class Locking { cheaply, fully };
    template <Locking locking, class Record>
    Joined join_batch(int pe, const Record& record);
    template <class RecordFor>
    bool try_fetch(int pe, void* dest, size_t bytes, RecordFor record_for);
    template <class Record>
    void issue(int pe, const Record& record, Blocking blocking);
    template <class RecordFor>
    void fetch(int pe, void* dest, size_t bytes, RecordFor record_for);
    template <class Record>
    void start_and_await(int pe, const Record& record, Blocking blocking, Switch others);
    // `done` may be null. The last two are for the router.
    template <class Record>
    void start(int pe, const Record& record, Request* done, bool prefers_batch = false, bool follows_fence = false);
    template <class Whole, class Element>
    void transfer_strided(int pe, const Strided& shape, Whole whole, Element element, Switch others);
    void fetch_strided(int pe, char* dest, Address source, const Strided& shape, Switch others);
    void update_by_compare_swap(int pe, Address dest, const Atomic& atomic, void* fetched);

    Worker& worker();
    void complete_all(Switch others);
    void complete(std::span<const int> pes, Switch others);
    void complete(FunctionRef<bool(int)> chosen, Switch others);

    Fabric& fabric_;
    Kind kind_;
    bool batches_atomics_;
    std::atomic<Worker*> worker_{nullptr};
    std::atomic<bool> in_batch_session_{false};
};

}  // namespace quietus::spml
