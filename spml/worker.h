// A UCX worker with the two channels that run over it: batches, and native operations.
#pragma once

#include <memory>

#include "spml/native_operations.h"

namespace quietus::spml {

struct Worker {
    // Null, and `status` says why, if UCX cannot make one.
    static std::unique_ptr<Worker> create(Network& network, uint8_t number, int job_size, ucs_status_t& status);
    Worker(std::unique_ptr<UcxWorker> made, uint8_t number, int job_size);

    // Needs no lock.
    bool has_unfinished_work() const { return sender.has_unfinished_links() || native.has_unfinished_peers(); }
    // Called under the lock.
    std::vector<Ticket> start_completing(BatchSender::Scope scope, FunctionRef<bool(int)> chosen);
    // Under the lock too: sends what has been waiting, and asks for the acknowledgements that nobody else will.
    void tick();
    // Waits until what was issued for the chosen PEs has taken effect there.
    void complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen);

    std::unique_ptr<UcxWorker> ucx;
    BatchSender sender;
    BatchedOperations batched;
    NativeOperations native;
    int contexts = 0;  // how many use it; guarded by the transport
};

inline constexpr auto every_pe = [](int /*pe*/) { return true; };

}  // namespace quietus::spml
