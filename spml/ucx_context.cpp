#include "spml/ucx_context.h"

#include <dlfcn.h>
extern "C" {
#include <ucs/debug/debug.h>
#include <ucs/debug/log_def.h>
}

#include <algorithm>
#include <atomic>
#include <bit>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "common/failure.h"
#include "common/message.h"
#include "spml/batch_format.h"

namespace quietus::spml {
namespace {

constexpr size_t first_piece = 32 * mebibyte;

void set_default(ucp_config_t* config, const std::string& name, const char* value) {
    if (getenv(("UCX_" + name).c_str()) != nullptr) return;
    ucp_config_modify(config, name.c_str(), value);
    // Older versions know a transport's settings only without its prefix.
    if (name.starts_with("TCP_")) ucp_config_modify(config, name.substr(4).c_str(), value);
}

std::atomic<bool> errors_are_expected{false};

// Drops what is no news to the user.
ucs_log_func_rc_t filter_log(const char*, unsigned, const char*, ucs_log_level_t level,
                             const ucs_log_component_config_t*, const char* format, va_list arguments) {
    if (errors_are_expected && (level == UCS_LOG_LEVEL_ERROR || level == UCS_LOG_LEVEL_WARN)) {
        return UCS_LOG_FUNC_RC_STOP;
    }
    // The segment sizes go unused without TCP, and one of their two spellings always does.
    if (!std::string_view(format).starts_with("invalid configuration")) return UCS_LOG_FUNC_RC_CONTINUE;
    std::array<char, 256> text{};
    vsnprintf(text.data(), text.size(), format, arguments);
    return strstr(text.data(), "TX_SEG_SIZE") != nullptr ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

void configure(ucp_config_t* config, const Settings& settings, bool one_machine) {
    if (one_machine) set_default(config, "TLS", "sm,self");
    const bool cpu_atomics =
        settings.atomics == AtomicsMode::cpu || (settings.atomics == AtomicsMode::automatic && one_machine);
    if (cpu_atomics) ucp_config_modify(config, "ATOMIC_MODE", "cpu");
    // An eager message goes out in one system call, and is not reassembled. The two sizes must suit each other.
    if (getenv("UCX_TCP_TX_SEG_SIZE") == nullptr && getenv("UCX_TCP_RX_SEG_SIZE") == nullptr) {
        const std::string with_headers = std::to_string(largest_eager + kibibyte);
        set_default(config, "TCP_TX_SEG_SIZE", with_headers.c_str());
        set_default(config, "TCP_RX_SEG_SIZE", with_headers.c_str());
        // Otherwise an early message above 1 KiB is kept in a whole segment, from a pool that grows by 128 at a time.
        set_default(config, "RX_MPOOL_SIZES", "64,1kb,64kb");
    }
}

}  // namespace

Piece Piece::around(Address address) {
    if (address.offset() < first_piece) return {Address::of(address.segment(), 0), first_piece};
    const size_t start = std::bit_floor(address.offset());
    return {Address::of(address.segment(), start), start};
}

UcxContext::UcxContext(const Settings& settings, bool one_machine, int peers) {
    static bool filtered = false;
    if (!std::exchange(filtered, true)) ucs_log_push_handler(filter_log);
    ucp_config_t* config = nullptr;
    ucs_status_t status = ucp_config_read(nullptr, nullptr, &config);
    if (status == UCS_OK) {
        configure(config, settings, one_machine);
        ucp_params_t params{};
        params.field_mask =
            UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
        params.features = UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_AM | UCP_FEATURE_TAG |
                          UCP_FEATURE_WAKEUP;
        params.mt_workers_shared = 1;
        params.estimated_num_eps = peers;
        status = ucp_init(&params, config, &context_);
        ucp_config_release(config);
    }
    if (status != UCS_OK) {
        fail("UCX cannot start: %s; check UCX_TLS and UCX_NET_DEVICES against what oshinfo lists",
             ucs_status_string(status));
    }
}

UcxContext::~UcxContext() {
    for (const auto& [start, memory] : registered_) ucp_mem_unmap(context_, memory);
    ucp_cleanup(context_);
    errors_are_expected = false;
}

void UcxContext::silence_errors() { errors_are_expected = true; }

bool UcxContext::has_rdma() const {
    char* text = nullptr;
    size_t length = 0;
    FILE* stream = open_memstream(&text, &length);
    if (stream == nullptr) return false;
    ucp_context_print_info(context_, stream);
    fclose(stream);
    constexpr std::array transports = {" rc_verbs/", " rc_mlx5/", " dc_mlx5/", " ugni_rdma/"};
    const bool found = std::any_of(transports.begin(), transports.end(),
                                   [&](const char* transport) { return strstr(text, transport) != nullptr; });
    free(text);
    return found;
}

PackedKey UcxContext::key_of(const AddressSpace& own, Address address) {
    PackedKey packed{};
    const Piece piece = Piece::around(address);
    char* base = own.resolve(piece.start, 1);
    if (base == nullptr) return packed;
    packed.base = address_of(base);
    packed.size = std::min(piece.size, own.segments[address.segment()].size - piece.start.offset());

    ucp_mem_h& memory = registered_[piece.start.bits];
    ucs_status_t status = UCS_OK;
    if (memory == nullptr) {
        ucp_mem_map_params_t params{};
        params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
        params.address = base;
        params.length = packed.size;
        status = ucp_mem_map(context_, &params, &memory);
    }
    void* key = nullptr;
    size_t size = 0;
    if (status == UCS_OK) status = ucp_rkey_pack(context_, memory, &key, &size);
    if (status == UCS_OK && size > packed.key.size()) status = UCS_ERR_EXCEEDS_LIMIT;
    if (status != UCS_OK) {
        fail("UCX cannot register %s of symmetric memory: %s; check `ulimit -l`", readable_size(packed.size).c_str(),
             ucs_status_string(status));
    }
    std::memcpy(packed.key.data(), key, size);
    ucp_rkey_buffer_release(key);
    return packed;
}

void restore_hangup_signal() {
    static bool restored = false;
    if (std::exchange(restored, true) || getenv("UCX_DEBUG_SIGNO") != nullptr) return;
    struct sigaction current {};
    sigaction(SIGHUP, nullptr, &current);
    // Leave a handler of the program's own alone.
    Dl_info handler{};
    const bool found = dladdr(reinterpret_cast<void*>(current.sa_handler), &handler) != 0;
    if (found && strstr(handler.dli_fname, "libucs") != nullptr) ucs_debug_disable_signal(SIGHUP);
}

}  // namespace quietus::spml
