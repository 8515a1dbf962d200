// A UCX worker with the two channels that run over it: batches, and native operations.
#pragma once

#include <memory>

#include "spml/channel/router.h"
#include "spml/progress/progress_thread.h"

namespace quietus::spml {

// What all the workers of a PE share.
struct WorkerResources {
    UcxContext& ucx;
    Ticker& ticker;
    const Relays& relays;
    const ChannelChoice& choice;
    int job_size;
};

// The non-blocking puts that still read their sources.
struct LentSources : Request {
    ~LentSources() {
        if (waiter != nullptr) waiter->finish_part();
    }
    Request* waiter = nullptr;
};

struct Worker final : ServedWorker {
    // Null, and `error` says why, if UCX cannot make one.
    static std::unique_ptr<Worker> create(const WorkerResources& resources, uint8_t number, std::string& error);
    Worker(std::unique_ptr<UcxWorker> made, const WorkerResources& resources, uint8_t number);

    bool try_lock() override { return ucx->try_lock(); }
    void unlock() override { ucx->unlock(); }
    void tick() override;
    bool progress() override;
    bool arm() override { return ucx->arm(); }
    int descriptor() const override { return ucx->descriptor(); }
    // In this order: what leaves the router enters a channel first.
    bool has_unfinished_work() const override {
        return router.holds_any() || sender.has_unfinished_links() || native.has_unfinished_peers();
    }
    // Takes the lock, and waits until what was issued for the chosen PEs has taken effect there.
    void complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen);
    void await_sources();

    std::unique_ptr<UcxWorker> ucx;
    BatchSender sender;
    NativeOperations native;
    Router router;
    std::unique_ptr<LentSources> lent_sources = std::make_unique<LentSources>();
    int contexts = 0;  // how many use it; guarded by the pool
};

inline constexpr auto every_pe = [](int /*pe*/) { return true; };

}  // namespace quietus::spml
