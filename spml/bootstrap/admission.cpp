#include "spml/bootstrap/admission.h"

#include <cerrno>
#include <cstring>
#include <mutex>
#include <utility>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/host_filter.h"

namespace quietus::spml {
namespace {

struct Admission {
    std::mutex mutex;
    HostFilter filter{own_addresses()};
    bool knows_job = false;
    std::vector<int> listeners;  // that wait for the job's hosts to be known
};

Admission& admission() {
    static auto* state = new Admission;
    return *state;
}

void attach_filter(HostFilter& filter, int listener) {
    if (!filter.attach(listener)) fail("cannot keep other hosts away from this PE's TCP ports: %s", strerror(errno));
}

}  // namespace

void guard_listener(int listener) {
    Admission& state = admission();
    const std::lock_guard guard(state.mutex);
    attach_filter(state.filter, listener);
    if (!state.knows_job) state.listeners.push_back(listener);
}

void admit_hosts(std::span<const IpAddress> addresses) {
    Admission& state = admission();
    const std::lock_guard guard(state.mutex);
    if (std::exchange(state.knows_job, true)) return;
    state.filter = HostFilter(addresses);
    for (const int listener : std::exchange(state.listeners, {})) attach_filter(state.filter, listener);
    if (!state.filter.is_exact() && message_pe() == 0) {
        warn(
            "the kernel has no room for a list of all the job's addresses, so some hosts between them can connect "
            "too; raise net.core.optmem_max");
    }
}

}  // namespace quietus::spml
