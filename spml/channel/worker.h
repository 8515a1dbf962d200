// A UCX worker with the two channels that run over it: batches, and native operations.
#pragma once

#include <memory>

#include "spml/channel/router.h"
#include "spml/progress/engine.h"

namespace quietus::spml {

// What all the workers of a PE share.
struct WorkerResources {
    UcxContext& ucx;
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

struct Worker final : Source {
    // Null, and `error` says why, if UCX cannot make one.
    static std::unique_ptr<Worker> create(const WorkerResources& resources, uint8_t number, std::string& error);
    Worker(std::unique_ptr<UcxWorker> made, const WorkerResources& resources, uint8_t number);

    bool poll() override;
    bool flush() override;
    bool has_work() override { return sender.has_open_batches(); }
    Sleep prepare_to_sleep() override;
    int descriptor() const override { return ucx->descriptor(); }
    // The router is asked first, because an operation enters its channel before it leaves the router.
    bool has_unfinished_work() const {
        return router.holds_any() || sender.has_unfinished_links() || native.has_unfinished_peers();
    }
    // Takes the lock, and waits until what was issued for the chosen PEs has taken effect there.
    void complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen, Switch others);
    void await_sources();

    std::unique_ptr<UcxWorker> ucx;
    BatchSender sender;
    NativeOperations native;
    Router router;
    std::unique_ptr<LentSources> lent_sources = std::make_unique<LentSources>();
    int contexts = 0;  // how many use it; guarded by the pool

private:
    // These are called under the lock.
    bool progress();
    void ask_for_acknowledgements();

    bool receives_;  // only the first worker does
    std::atomic<bool> owes_flush_{false};
    std::atomic<unsigned> polls_{0};
    uint64_t asked_at_ = 0;
};

inline constexpr auto every_pe = [](int /*pe*/) { return true; };

}  // namespace quietus::spml
