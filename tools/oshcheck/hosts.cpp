#include "tools/oshcheck/hosts.h"

#include <shmem.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>

#include "common/system/path_facts.h"

namespace quietus::oshcheck {
namespace {

// Symmetric.
struct HostFacts {
    utsname system;
    PathFacts path;
    int pes;
    bool has_device;
    rlim_t lock_limit;
    rlim_t file_limit;
} own_facts;

rlim_t hard_limit(int resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    return limit.rlim_max;
}

std::string limit_text(rlim_t limit, rlim_t unit) {
    return limit == RLIM_INFINITY ? "unlimited" : std::to_string(limit / unit);
}

std::string describe(const HostFacts& host) {
    const std::string devices = host.path.devices.data();
    return "    devices     " + (devices.empty() ? "none in use" : devices) +                                //
           "\n    transfers   " + host.path.transfers.data() + "; atomics by " + host.path.atomics.data() +  //
           "\n    limits      ulimit -l " + limit_text(host.lock_limit, 1024) + ", ulimit -n " +
           limit_text(host.file_limit, 1) + ", Linux " + host.system.release + '\n';
}

std::string advise(const HostFacts& host, size_t hosts) {
    const std::string devices = std::string(" ") + host.path.devices.data();
    const bool uses_device =
        std::ranges::any_of(std::array{" rc_", " dc_", " ud_", " srd"},
                            [&](const char* transport) { return devices.find(transport) != std::string::npos; });
    const size_t files = 100 + 3 * hosts;
    std::string advice;
    const auto add = [&](bool applies, const std::string& line) {
        advice += applies ? "    change:     " + line + '\n' : "";
    };
    add(host.has_device && host.path.has_other_machines && !uses_device,
        "the job does not use the RDMA device; see that its port is active, and UCX_TLS, UCX_NET_DEVICES and ucx.conf");
    add(host.has_device && host.lock_limit != RLIM_INFINITY,
        "set `ulimit -l unlimited` for jobs, and LimitMEMLOCK=infinity for the batch system's daemon");
    add(host.path.batches_puts,
        "puts need the target's CPU; for native ones, give each PE one card in UCX_NET_DEVICES, with no relaxed "
        "ordering");
    add(uses_device && strverscmp(host.system.release, "5.12") < 0,
        "before Linux 5.12, local buffers outside symmetric memory are copied; a newer kernel sends them in place");
    add(host.file_limit < files, "raise `ulimit -n` to " + std::to_string(files));
    add(host.path.is_oversubscribed, "there are more PEs than cores, so the speeds mean little; run fewer");
    add(host.pes > 1 && !host.path.shares_globals,
        "global variables are not shared within the host; see SHMEM_DIRECT, `ulimit -f` and `ulimit -v`");
    return advice;
}

}  // namespace

std::vector<Host> survey_hosts() {
    uname(&own_facts.system);
    quietus_describe_path(&own_facts.path);
    own_facts.pes = shmem_team_n_pes(SHMEM_TEAM_SHARED);
    own_facts.has_device = access("/dev/infiniband", F_OK) == 0;
    own_facts.lock_limit = hard_limit(RLIMIT_MEMLOCK);
    own_facts.file_limit = hard_limit(RLIMIT_NOFILE);

    const int pes = shmem_n_pes();
    auto* is_first = static_cast<int*>(shmem_calloc(pes + 1, sizeof(int)));
    is_first[pes] = shmem_team_my_pe(SHMEM_TEAM_SHARED) == 0 ? 1 : 0;
    shmem_int_fcollect(SHMEM_TEAM_WORLD, is_first, is_first + pes, 1);
    std::vector<Host> hosts;
    for (int pe = 0; pe < pes; pe++) {
        if (is_first[pe] != 0) hosts.push_back({pe, {}, {}, {}});
    }
    for (size_t index = 0; shmem_my_pe() == 0 && index < hosts.size(); index++) {
        Host& host = hosts[index];
        HostFacts facts{};
        shmem_getmem(&facts, &own_facts, sizeof facts, host.first_pe);
        host = {host.first_pe, facts.system.nodename, describe(facts), advise(facts, hosts.size())};
    }
    shmem_free(is_first);
    return hosts;
}

void print_hosts(const std::vector<Host>& hosts) {
    constexpr size_t most_names = 6;
    std::map<std::string, std::vector<std::string>> alike;
    for (const Host& host : hosts) alike[host.description + host.advice].push_back(host.name);
    puts("\nHosts");
    for (const auto& [text, names] : alike) {
        for (size_t i = 0; i < std::min(names.size(), most_names); i++)
            printf("%s %s", i == 0 ? " " : ",", names[i].c_str());
        if (names.size() > most_names) printf(" and %zu more", names.size() - most_names);
        printf("\n%s", text.c_str());
    }
}

}  // namespace quietus::oshcheck
