#include "spml/ucx/context.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "common/ending/failure.h"
#include "common/settings/settings_values.h"
#include "common/system/descriptor.h"
#include "common/system/floating_point_guard.h"
#include "spml/ucx/errors.h"
#include "spml/ucx/handles.h"
#include "spml/ucx/pinning.h"
#include "spml/ucx/site_settings.h"

namespace quietus::spml {
namespace {

constexpr const char* relaxed_ordering = "IB_PCI_RELAXED_ORDERING";

std::atomic<bool> context_exists{false};

bool is_set_by_user(const std::string& name) { return !chosen_ucx_setting(name).empty(); }

void set_default(ucp_config_t* config, const std::string& name, const std::string& value) {
    if (is_set_by_user(name)) return;
    ucp_config_modify(config, name.c_str(), value.c_str());
    // Older versions know a transport's settings only without its prefix.
    if (name.starts_with("TCP_") || name.starts_with("IB_"))
        ucp_config_modify(config, name.substr(name.find('_') + 1).c_str(), value.c_str());
}

// An eager message goes out in one system call, and is not reassembled. The two sizes must suit each other.
void configure_tcp(ucp_config_t* config) {
    if (is_set_by_user("TCP_TX_SEG_SIZE") || is_set_by_user("TCP_RX_SEG_SIZE")) return;
    const std::string with_headers = std::to_string(largest_eager + kibibyte);
    set_default(config, "TCP_TX_SEG_SIZE", with_headers);
    set_default(config, "TCP_RX_SEG_SIZE", with_headers);
    // Otherwise an early message above 1 KiB is kept in a whole segment, from a pool that grows by 128 at a time.
    set_default(config, "RX_MPOOL_SIZES", "64,1kb,64kb");
    // The same limit for the transfers of collectives. A rendezvous takes four more messages, and only RDMA repays
    // them.
    if (!machine_has_rdma_device()) set_default(config, "RNDV_THRESH", std::to_string(largest_eager + 1));
}

void configure_rdma(ucp_config_t* config, bool strict_order) {
    // It leaves registered memory out of a forked child, which only older kernels need.
    if (fork_copies_pinned_pages()) set_default(config, "IB_FORK_INIT", "n");
    // UCX turns it on for AMD EPYC. A card's writes may then pass each other on the bus, and a flag its data.
    if (strict_order) set_default(config, relaxed_ordering, "n");
    // A PE that is stopped in a debugger acknowledges nothing over UD, and UCX would abort.
    set_default(config, "UD_TIMEOUT", "100000m");
    // Not a default: a buffer that cannot be registered is sent in pieces that UCX must copy.
    ucp_config_modify(config, "ZCOPY_THRESH", std::to_string(largest_copied + 1).c_str());
    // Buffers that were used once must not take the room of the symmetric heap.
    if (const size_t limit = raise_lock_limit(); limit != SIZE_MAX)
        set_default(config, "RCACHE_MAX_SIZE", std::to_string(limit / 4));
}

void configure(ucp_config_t* config, const Settings& settings, bool one_machine, bool strict_order) {
    if (one_machine) set_default(config, "TLS", "sm,self");
    if (settings.atomics != AtomicsMode::ucx) ucp_config_modify(config, "ATOMIC_MODE", "cpu");
    // In UCX 1.13 the new protocols are an experiment, and overrun the stack for a short message like ours.
    if (strverscmp(ucp_get_version_string(), "1.14") < 0) ucp_config_modify(config, "PROTO_ENABLE", "n");
    configure_tcp(config);
    if (machine_has_rdma_device()) configure_rdma(config, strict_order);
}

ucs_status_t start_ucx(const Settings& settings, bool one_machine, int peers, bool strict_order,
                       ucp_context_h& context) {
    ucp_config_t* config = nullptr;
    ucs_status_t status = ucp_config_read(nullptr, nullptr, &config);
    if (status != UCS_OK) return status;
    configure(config, settings, one_machine, strict_order);
    ucp_params_t params{};
    params.field_mask =
        UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
    params.features =
        UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP;
    params.mt_workers_shared = 1;
    params.estimated_num_eps = peers;
    status = ucp_init(&params, config, &context);
    ucp_config_release(config);
    return status;
}

// UCX has no query for them. One is listed as "resource 2  :  md 1  dev 1  flags -- rc_verbs/mlx5_0:1", and the ports
// of a card share its bus.
size_t count_cards(ucp_context_h context) {
    const std::string text = printed_text([&](FILE* stream) { ucp_context_print_info(context, stream); });
    std::set<std::string> cards;
    for (size_t at = 0; (at = text.find(" flags ", at + 1)) != std::string::npos;) {
        std::array<char, 64> transport{};
        std::array<char, 64> card{};
        if (sscanf(&text[at], " flags %*s %63[^/\n]/%63[^:\n]", transport.data(), card.data()) == 2 &&
            is_rdma_transport(transport.data())) {
            cards.insert(card.data());
        }
    }
    return cards.size();
}

}  // namespace

bool machine_has_rdma_device() { return access("/dev/infiniband", F_OK) == 0; }

bool is_rdma_transport(std::string_view name) {
    return name.starts_with("rc_") || name.starts_with("dc_") || name.starts_with("ud_") || name.starts_with("srd");
}

std::string printed_text(FunctionRef<void(FILE*)> print) {
    char* buffer = nullptr;
    size_t length = 0;
    FILE* stream = open_memstream(&buffer, &length);
    if (stream == nullptr) fail("cannot ask UCX for its devices: %s", strerror(errno));
    print(stream);
    fclose(stream);
    std::string text(buffer, length);
    free(buffer);
    return text;
}

bool UcxContext::exists() { return context_exists; }

bool UcxContext::names_a_default(std::string_view text) {
    constexpr std::array names = {"TX_SEG_SIZE", "FORK_INIT", "UD_TIMEOUT", "RCACHE_MAX_SIZE", "RELAXED_ORDERING"};
    return std::any_of(names.begin(), names.end(),
                       [&](const char* name) { return text.find(name) != std::string_view::npos; });
}

UcxContext::UcxContext(const Settings& settings, bool one_machine, int peers) {
    const FloatingPointGuard guard;
    filter_ucx_log();
    context_exists = true;
    ucp_context_h context = nullptr;
    ucs_status_t status = start_ucx(settings, one_machine, peers, true, context);
    if (a_card_has_refused_strict_order()) {
        if (status == UCS_OK) ucp_cleanup(context);
        status = start_ucx(settings, one_machine, peers, false, context);
    }
    if (status != UCS_OK) {
        fail("UCX cannot start: %s; check UCX_TLS and UCX_NET_DEVICES against what oshinfo lists",
             ucs_status_string(status));
    }
    handle_ = reinterpret_cast<ContextHandle*>(context);
    cards_ = count_cards(context);
    if (cards_ == 0) return;
    const std::string relaxed = chosen_ucx_setting(relaxed_ordering);
    has_strict_order_ = !a_card_has_refused_strict_order() && (relaxed.empty() || parse_switch(relaxed) == false);

    const Mapping page = Mapping::zeroed(page_size());
    const size_t before = pinned_bytes();
    MemoryHandle* memory = try_register(page.data(), page.size());
    pins_memory_ = memory == nullptr || pinned_bytes() > before;
    deregister(memory);
    // Past the limit, UCX would try to make its buffers again and again.
    if (!has_room_for_worker()) fail_on_lock_limit(pinned_by_worker, "UCX's buffers");
}

UcxContext::~UcxContext() {
    ucp_cleanup(to_ucx(handle_));
    context_exists = false;
}

bool UcxContext::has_room_for_worker() {
    return !pins_memory_ || fits_lock_limit(pinned_by_worker) || can_pin(pinned_by_worker);
}

bool UcxContext::can_pin(size_t bytes) {
    const Mapping trial = Mapping::zeroed(bytes);
    MemoryHandle* memory = trial ? try_register(trial.data(), bytes) : nullptr;
    deregister(memory);
    return memory != nullptr;
}

MemoryHandle* UcxContext::try_register(const void* buffer, size_t bytes) {
    const FloatingPointGuard guard;
    const ExpectedErrors expected(ExpectedErrors::Kind::all);
    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    params.address = const_cast<void*>(buffer);
    params.length = bytes;
    ucp_mem_h memory = nullptr;
    return ucp_mem_map(to_ucx(handle_), &params, &memory) == UCS_OK ? reinterpret_cast<MemoryHandle*>(memory) : nullptr;
}

void UcxContext::deregister(MemoryHandle* memory) {
    if (memory != nullptr) ucp_mem_unmap(to_ucx(handle_), to_ucx(memory));
}

std::string UcxContext::packed_key(MemoryHandle* memory) {
    void* key = nullptr;
    size_t size = 0;
    const ucs_status_t status = ucp_rkey_pack(to_ucx(handle_), to_ucx(memory), &key, &size);
    if (status != UCS_OK) fail("UCX gives no key for symmetric memory: %s", ucs_status_string(status));
    std::string packed(static_cast<const char*>(key), size);
    ucp_rkey_buffer_release(key);
    return packed;
}

}  // namespace quietus::spml
