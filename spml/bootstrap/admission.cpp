#include "spml/bootstrap/admission.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "common/system/host_filter.h"

namespace quietus::spml {
namespace {

struct Admission {
    std::mutex mutex;
    std::vector<IpAddress> hosts = own_addresses();
    HostFilter filter{hosts};
    std::map<int, ino_t> listeners;  // a descriptor's number may since have gone to another socket
};

// Null until a socket is guarded. UCX's thread asks too, also for the sockets of an MPI.
std::atomic<Admission*> admission{nullptr};

// The first call is in init, on one thread.
Admission& made_admission() {
    if (admission == nullptr) admission = new Admission;
    return *admission;
}

ino_t inode_of(int socket) {
    struct stat status {};
    return fstat(socket, &status) == 0 ? status.st_ino : 0;
}

// A filter that stayed on would keep out the hosts that have just been admitted.
bool attach_filter(HostFilter& filter, int listener) {
    if (filter.attach(listener)) return filter.is_exact();
    const int unused = 0;
    setsockopt(listener, SOL_SOCKET, SO_DETACH_FILTER, &unused, sizeof unused);
    return false;
}

}  // namespace

bool guard_listener(int listener) {
    Admission& state = made_admission();
    const std::lock_guard guard(state.mutex);
    state.listeners[listener] = inode_of(listener);
    return attach_filter(state.filter, listener);
}

void admit_hosts(std::span<const IpAddress> addresses) {
    Admission& state = made_admission();
    const std::lock_guard guard(state.mutex);
    state.hosts.assign(addresses.begin(), addresses.end());
    state.filter = HostFilter(addresses);
    for (const auto& [listener, inode] : state.listeners) attach_filter(state.filter, listener);
}

bool is_admitted(int listener, int connection) {
    Admission* state = admission;
    if (state == nullptr) return true;
    const std::lock_guard guard(state->mutex);
    const auto guarded = state->listeners.find(listener);
    if (guarded == state->listeners.end() || guarded->second != inode_of(listener)) return true;
    return std::find(state->hosts.begin(), state->hosts.end(), peer_address(connection)) != state->hosts.end();
}

}  // namespace quietus::spml
