// The library's own TCP connections, which carry news of the job and no transfers.
#pragma once

#include <vector>

#include "common/system/descriptor.h"
#include "common/system/interfaces.h"

namespace quietus {

// A non-blocking socket that is bound to a free port on these interfaces and does not listen yet, or none.
Descriptor bind_to_free_port(const std::vector<Interface>& interfaces);
uint16_t port_of(int socket);

// Has the kernel break the connection within `timeout` seconds of the other host falling silent.
void keep_alive(int socket, double timeout);
// A non-blocking socket that is kept alive, or none.
Descriptor start_connection(const IpAddress& host, uint16_t port, double timeout);
// Waits up to 3 seconds for the outcome.
bool has_connected(int socket);
// What the `error` of a broken connection says about the PE at its other end.
const char* cause_of_loss(int error);

}  // namespace quietus
