// Quietus's own TCP connections, which carry news of the job and no transfers.
#pragma once

#include <vector>

#include "common/system/descriptor.h"
#include "common/system/interfaces.h"

namespace quietus {

void set_option(int socket, int level, int name, int value);

// A non-blocking socket that is bound to a free port on these interfaces and does not listen yet, or none.
Descriptor bind_to_free_port(const std::vector<Interface>& interfaces);
uint16_t port_of(int socket);

// Has the kernel break the connection when the other host has been silent for so many sixths of `timeout` seconds.
void keep_alive(int socket, double timeout, int sixths = 4);
// A non-blocking socket that is kept alive, or none.
Descriptor start_connection(const IpAddress& host, uint16_t port, double timeout);
// Waits up to 3 seconds for the outcome.
bool has_connected(int socket);
// What the `error` of a broken connection says about the PE at its other end.
const char* cause_of_loss(int error);

}  // namespace quietus
