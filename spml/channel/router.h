// For a job that uses native operations: picks the channel of each operation, and keeps the order that fences promise.
//
// Batches are applied in order, but native operations are ordered neither among themselves nor with batches. A fence
// does not wait for that. What follows it is held here, for each target, until what went before has completed.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <variant>
#include <vector>

#include "spml/batch/sender.h"
#include "spml/channel/choice.h"
#include "spml/ucx/native_operations.h"

namespace quietus::spml {

// Calls are made under the worker's lock, unless they say otherwise.
class Router {
public:
    // A quiet, in the queue of held operations.
    struct Completion {};
    using Operation = std::variant<PutRecord, GetRecord, AtomicRecord, StridedPutRecord, StridedGetRecord, Completion>;
    struct Options {
        bool prefers_batch = false;
        bool follows_fence = false;  // as a signal follows its put
    };
    // From this many small operations in a row, the packets saved repay the help that a batch needs from its target.
    static constexpr size_t long_run = 32;

    Router(UcxWorker& worker, BatchSender& sender, NativeOperations& native, const ChannelChoice& choice)
        : worker_(worker), sender_(sender), native_(native), choice_(choice) {}

    // `done`, which may be null, is told when the local buffer may be used again. The call may wait for room.
    void issue(int pe, const Operation& operation, Request* done, Options options);
    // Whether so many more small transfers would go into batches.
    bool would_batch(int pe, size_t count);
    void fence();
    // `done`, which may be null, is told when all that was issued for the chosen PEs has taken effect. Returns whether
    // any of that is unfinished.
    bool complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen, Request* done);
    // Issues what need be held no longer. Not from within a callback of UCX. Returns whether there was any.
    bool release_held();

    // These need no lock.
    void end_runs() {
        if (!runs_have_ended_.load(std::memory_order_relaxed)) runs_have_ended_ = true;
    }
    bool holds_any() const { return holds_any_.load(std::memory_order_acquire); }

private:
    struct Held {
        Operation operation;
        Request* done;
        Options options;
        std::unique_ptr<char[]> data;  // of a small put whose caller has gone on
    };
    struct Peer {
        int pe = 0;
        size_t run_length = 0;
        uint64_t run = 0;  // the router's counts at the last operation
        uint64_t fences = 0;
        uint64_t fenced_batch = 0;  // the last one from before a fence, which native operations must not overtake
        Request earlier;            // what the first held operation waits for
        std::deque<Held> held;
        bool is_listed_for_fence = false;
    };

    Peer& peer_of(int pe);
    bool takes_batch(const Peer& peer, const Operation& operation, Options options) const;
    void prepare_native(int pe, const Operation& operation);
    bool is_free_to_go(Peer& peer, const Operation& operation, Options& options);
    void start(Peer& peer, const Operation& operation, Request* done, Options options, MayWait may_wait);
    void hold(Peer& peer, const Operation& operation, Request* done, Options options);
    void wait_for_room(Peer& peer);

    UcxWorker& worker_;
    BatchSender& sender_;
    NativeOperations& native_;
    const ChannelChoice& choice_;
    std::unordered_map<int, Peer> peers_;
    std::vector<Peer*> native_since_fence_;
    std::vector<Peer*> holding_;
    uint64_t fences_ = 0;
    uint64_t run_ = 0;
    std::atomic<bool> runs_have_ended_{false};
    std::atomic<bool> holds_any_{false};
};

}  // namespace quietus::spml
