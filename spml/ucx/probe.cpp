// The worker connects to itself through the network, as another host would, and registers a page. That page is then
// replaced by one of zeros. The device still has the pinned one, so each result shows whether it or a CPU did the work.
#include "spml/ucx/probe.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/system/descriptor.h"
#include "common/system/floating_point_guard.h"
#include "spml/memory/directory.h"
#include "spml/ucx/errors.h"
#include "spml/ucx/handles.h"
#include "spml/ucx/site_settings.h"

namespace quietus::spml {
namespace {

constexpr uint64_t longest_probe = 20 * second;
constexpr char pinned_page_filler = 0x5a;

class Loopback {
public:
    explicit Loopback(UcxWorker& worker) : worker_(to_ucx(worker.handle())) {
        ucp_worker_attr_t attributes{};
        attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS;
        attributes.address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY;
        if (ucp_worker_query(worker_, &attributes) != UCS_OK) return;
        ucp_ep_params_t params{};
        params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
        params.address = attributes.address;
        if (ucp_ep_create(worker_, &params, &endpoint) != UCS_OK) endpoint = nullptr;
        ucp_worker_release_address(worker_, attributes.address);
    }
    ~Loopback() {
        if (endpoint != nullptr) succeeds(ucp_ep_close_nbx(endpoint, &plain));
    }
    Loopback(const Loopback&) = delete;
    Loopback& operator=(const Loopback&) = delete;

    bool succeeds(ucs_status_ptr_t request) const {
        if (!UCS_PTR_IS_PTR(request)) return request == nullptr;
        ucs_status_t status = UCS_INPROGRESS;
        link_errors.are_caught = true;
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS && now() < deadline_) {
            if (ucp_worker_progress(worker_) == 0) sched_yield();
        }
        link_errors = {};
        ucp_request_free(request);
        return status == UCS_OK;
    }

    ucp_ep_h endpoint = nullptr;
    const ucp_request_param_t plain{};

private:
    ucp_worker_h worker_;
    uint64_t deadline_ = now() + longest_probe;
};

// UCX may still write these if the device never answers.
constinit uint64_t probe_operand = 0;
constinit uint64_t probe_result = 0;

bool saw_pinned_page() { return static_cast<char>(std::exchange(probe_result, 0)) == pinned_page_filler; }

bool device_does_transfers(const Loopback& loop, char* page, ucp_rkey_h key) {
    const size_t bytes = sizeof probe_result;
    return loop.succeeds(ucp_get_nbx(loop.endpoint, &probe_result, bytes, address_of(page), key, &loop.plain)) &&
           saw_pinned_page() &&
           loop.succeeds(ucp_put_nbx(loop.endpoint, &pinned_page_filler, 1, address_of(page), key, &loop.plain)) &&
           loop.succeeds(ucp_ep_flush_nbx(loop.endpoint, &loop.plain)) && page[0] == 0;
}

bool device_does_atomics(const Loopback& loop, char* page, ucp_rkey_h key) {
    constexpr std::array widths = {sizeof(uint32_t), sizeof(uint64_t)};
    return std::all_of(widths.begin(), widths.end(), [&](size_t width) {
        ucp_request_param_t params{};
        params.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
        params.datatype = ucp_dt_make_contig(width);
        params.reply_buffer = &probe_result;
        const uint64_t word = address_of(page) + sizeof(uint64_t);
        return loop.succeeds(
                   ucp_atomic_op_nbx(loop.endpoint, UCP_ATOMIC_OP_ADD, &probe_operand, 1, word, key, &params)) &&
               saw_pinned_page();
    });
}

// `devices` is a list such as "rc_verbs/mlx5_0:1, tcp/eth0".
bool any_transport(std::string_view devices, bool (*is_sought)(std::string_view)) {
    for (size_t start = 0; !is_sought(devices.substr(start)); start += 2) {
        start = devices.find(", ", start);
        if (start == std::string_view::npos) return false;
    }
    return true;
}

bool is_reliable_transport(std::string_view name) { return name.starts_with("rc_") || name.starts_with("dc_"); }

}  // namespace

// UCX 1.13 has no query for them. A lane is listed as "lane[0]:  2:rc_verbs/mlx5_0:1.0 ...".
void list_devices_of(Endpoint* endpoint, std::string& devices) {
    const std::string text = printed_text([&](FILE* stream) { ucp_ep_print_info(to_ucx(endpoint), stream); });
    for (const char* lane = strstr(text.c_str(), "lane["); lane != nullptr; lane = strstr(lane + 1, "lane[")) {
        std::array<char, 64> name{};
        if (sscanf(lane, "lane[%*[0-9]]: %*[0-9]:%63[^. ]", name.data()) != 1) continue;
        if (devices.find(name.data()) == std::string::npos) devices.append(devices.empty() ? "" : ", ") += name.data();
    }
}

DeviceAbilities probe_device(UcxWorker& worker) {
    UcxContext& context = worker.context();
    if (!context.has_card()) return {};
    const FloatingPointGuard guard;
    const Mapping page = Mapping::zeroed(page_size());
    std::memset(page.data(), pinned_page_filler, page.size());
    MemoryHandle* memory = context.try_register(page.data(), page.size());
    madvise(page.data(), page.size(), MADV_DONTNEED);

    DeviceAbilities found;
    if (const Loopback loop(worker); loop.endpoint != nullptr && memory != nullptr) {
        ucp_rkey_h key = nullptr;
        if (ucp_ep_rkey_unpack(loop.endpoint, context.packed_key(memory).data(), &key) == UCS_OK) {
            found.does_transfers = device_does_transfers(loop, page.data(), key);
            found.does_atomics = found.does_transfers && device_does_atomics(loop, page.data(), key);
            ucp_rkey_destroy(key);
        }
        list_devices_of(reinterpret_cast<Endpoint*>(loop.endpoint), found.devices);
    }
    context.deregister(memory);
    // A card that pages on demand sees the new page too.
    if (!context.pins_memory()) found.does_transfers = any_transport(found.devices, is_reliable_transport);
    found.keeps_writes_in_order = context.keeps_writes_in_order();
    return any_transport(found.devices, is_rdma_transport) ? found : DeviceAbilities();
}

void warn_of_tcp(UcxWorker& worker, const DeviceAbilities& own) {
    const Directory& directory = *worker.context().directory;
    // Where no host can use its device, one warning is enough.
    const bool speaks =
        own.devices.empty() ? directory.own_pe() == 0 : directory.index_on_machine(directory.own_pe()) == 0;
    if (!speaks || directory.machines() == 1 || !machine_has_rdma_device()) return;
    if (!chosen_ucx_setting("TLS").empty() || !chosen_ucx_setting("NET_DEVICES").empty()) return;
    const int pe = directory.pes_of_machine((directory.own_machine() + 1) % directory.machines())[0];
    std::string devices;
    const std::lock_guard guard(worker);
    list_devices_of(worker.endpoint(pe), devices);
    if (!any_transport(devices, is_rdma_transport))
        warn("this host has an RDMA device, but UCX reaches PE %d through %s; oshcheck says more", pe, devices.c_str());
}

}  // namespace quietus::spml
