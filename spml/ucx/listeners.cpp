#include "spml/ucx/listeners.h"

#include <dirent.h>
#include <dlfcn.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "spml/bootstrap/admission.h"
#include "spml/ucx/handles.h"

// UCX accepts its connections through this function. Ours takes its place: by coming first in a dynamic link, and by
// --wrap in a static one.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] ucs_status_t __real_ucs_socket_accept(int listener, sockaddr* peer, socklen_t* length, int* connection);

static auto accept_of_ucx() {
    static void* const shared = dlsym(RTLD_NEXT, "ucs_socket_accept");
    return shared != nullptr ? reinterpret_cast<decltype(&__real_ucs_socket_accept)>(shared) : __real_ucs_socket_accept;
}

ucs_status_t __wrap_ucs_socket_accept(int listener, sockaddr* peer, socklen_t* length, int* connection) {
    const auto accept = accept_of_ucx();
    ucs_status_t status = UCS_OK;
    while ((status = accept(listener, peer, length, connection)) == UCS_OK &&
           !quietus::spml::is_admitted(listener, *connection)) {
        close(*connection);
    }
    return status;
}

[[gnu::weak, gnu::visibility("default"), gnu::alias("__wrap_ucs_socket_accept")]] ucs_status_t ucs_socket_accept(
    int listener, sockaddr* peer, socklen_t* length, int* connection);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace quietus::spml {
namespace {

struct Listener {
    int fd;
    uint16_t port;
};

int socket_property(int fd, int name) {
    int value = 0;
    socklen_t length = sizeof value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &length) == 0 ? value : 0;
}

std::vector<Listener> tcp_listeners() {
    DIR* descriptors = opendir("/proc/thread-self/fd");
    if (descriptors == nullptr) fail("cannot look for UCX's TCP ports in /proc: %s", strerror(errno));
    std::vector<Listener> sockets;
    while (const dirent* entry = readdir(descriptors)) {
        const int fd = entry->d_name[0] != '.' ? static_cast<int>(strtol(entry->d_name, nullptr, 10)) : -1;
        SocketAddress address({AF_INET6}, 0);
        const bool listens = socket_property(fd, SO_ACCEPTCONN) != 0 && socket_property(fd, SO_PROTOCOL) == IPPROTO_TCP;
        if (listens && getsockname(fd, address.get(), &address.length) == 0) sockets.push_back({fd, address.port()});
    }
    closedir(descriptors);
    return sockets;
}

void warn_unless_connections_are_checked() {
    static std::atomic<bool> has_warned{false};
    const bool are_checked =
        __real_ucs_socket_accept != nullptr ||
        dlsym(RTLD_DEFAULT, "ucs_socket_accept") == reinterpret_cast<void*>(__wrap_ucs_socket_accept);
    if (!are_checked && message_pe() == 0 && !has_warned.exchange(true))
        warn("hosts outside the job can connect to its TCP ports; link with -lquietus before UCX's libraries");
}

std::string address_of_worker(WorkerHandle* worker) {
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    const ucs_status_t status = ucp_worker_query(to_ucx(worker), &attributes);
    if (status != UCS_OK) fail("UCX gives no address for a worker: %s", ucs_status_string(status));
    std::string address(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
    ucp_worker_release_address(to_ucx(worker), attributes.address);
    return address;
}

}  // namespace

NewListeners::NewListeners() {
    for (const Listener& socket : tcp_listeners()) earlier_.push_back(socket.fd);
}

// Another thread of the program may have begun to listen meanwhile, but the worker's address holds only its own ports.
void NewListeners::guard(WorkerHandle* worker) const {
    accept_of_ucx();  // UCX's thread must not wait for the loader's lock later
    const std::string address = address_of_worker(worker);
    for (const Listener& socket : tcp_listeners()) {
        const bool is_new = std::find(earlier_.begin(), earlier_.end(), socket.fd) == earlier_.end();
        if (!is_new || address.find(bytes_of(htons(socket.port))) == std::string::npos) continue;
        if (!guard_listener(socket.fd)) warn_unless_connections_are_checked();
    }
}

}  // namespace quietus::spml
