// The UCX path as a whole. A job whose PEs all map all of each other's segments has none.
#pragma once

#include <deque>
#include <optional>

#include "spml/batch_receiver.h"
#include "spml/progress.h"

namespace quietus::spml {

class Transport {
public:
    Transport(const Settings& settings, const Machine& machine, const Memory& memory, int job_size, EventLoop& loop);

    std::string address() const { return workers_.first().ucx->address(); }
    bool has_rdma() const { return ucx_->has_rdma(); }
    // Nothing can be sent or received before this.
    void connect(const Directory& directory, const Settings& settings);

    WorkerPool& workers() { return workers_; }
    Mailbox& mailbox() { return mailbox_; }
    const Network& network() const { return network_; }

    // Messages for another PE's mailbox. They never wait, and those of one worker arrive in order.
    enum class Mail {
        collective,
        aside,   // follows the collectives' messages, but nobody waits for it to arrive
        urgent,  // on the internal worker
    };
    void post(int pe, uint64_t tag, std::string message, Mail kind);

    void expect_errors() { network_.errors_expected = true; }
    // After this, only the shells of the workers are left, to turn late callers away.
    void destroy();

private:
    std::optional<UcxContext> ucx_;
    Network network_;
    WorkerPool workers_;
    Mailbox mailbox_;
    BatchReceiver receiver_;
    std::optional<Progress> progress_;
};

// The collectives' large transfers between PEs, which go from buffer to buffer by tag.
class Transfers {
public:
    explicit Transfers(Transport& transport) : worker_(*transport.workers().first().ucx) {}

    void send(int pe, uint64_t tag, const void* data, size_t bytes);
    void receive(int pe, uint64_t tag, void* data, size_t bytes);
    void await();

private:
    UcxWorker& worker_;
    std::deque<Completion> started_;
};

}  // namespace quietus::spml
