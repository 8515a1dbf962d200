// The UCX path as a whole. A job whose PEs all map all of each other's segments has none.
#pragma once

#include <optional>

#include "spml/batch/receiver.h"
#include "spml/channel/worker_pool.h"
#include "spml/progress/heartbeat.h"
#include "spml/ucx/registrations.h"

namespace quietus::spml {

class UcxPath {
public:
    // `choice` is filled in before `connect`.
    UcxPath(const Settings& settings, const Machine& machine, const Memory& memory, int job_size,
            const ChannelChoice& choice);

    // What this PE tells the others.
    std::string address() const { return workers_.first().ucx->address(); }
    uint32_t traits(const Settings& settings) const;
    const DeviceAbilities& device() const { return device_; }
    // Nothing can be sent or received before this.
    void connect(const Directory& directory, const Settings& settings);

    // For a PE that no lifeline reaches. Before the loop starts.
    void watch(EventLoop& loop, int pe, double timeout);

    const Directory& directory() const { return *ucx_->directory; }
    WorkerPool& workers() { return workers_; }
    Mailbox& mailbox() { return mailbox_; }
    Registrations& registrations() { return *registrations_; }

    // Releases all of UCX. Each worker keeps its lock, at which a thread that comes late is turned away.
    void destroy();

private:
    const ChannelChoice& choice_;
    std::optional<UcxContext> ucx_;
    Relays relays_;
    WorkerPool workers_;
    DeviceAbilities device_;
    std::optional<Registrations> registrations_;
    Mailbox mailbox_;
    BatchReceiver receiver_;
    std::optional<Heartbeat> heartbeat_;
};

}  // namespace quietus::spml
