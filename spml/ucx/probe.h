// Finds out what an RDMA device does by itself. Where it cannot do an operation, UCX emulates that with a message
// each, and no query says which it will be.
#pragma once

#include <string>

namespace quietus::spml {

class UcxWorker;
struct Endpoint;

struct DeviceAbilities {
    std::string devices;  // such as "rc_verbs/mlx5_0:1"; empty if the network is not reached through one
    bool does_transfers = false;
    bool does_atomics = false;
    bool keeps_writes_in_order = true;
};

// For a worker that nothing else uses yet.
DeviceAbilities probe_device(UcxWorker& worker);

// Once the PEs can connect. Says so if this machine has a device, but its traffic to the next one goes over TCP.
void warn_of_tcp(UcxWorker& worker, const DeviceAbilities& own);

// Adds the transports and devices that the endpoint uses, if the list lacks them.
void list_devices_of(Endpoint* endpoint, std::string& devices);

}  // namespace quietus::spml
