// UCX itself: its configuration, and what all the workers of a PE share.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "common/base/bits.h"
#include "common/base/function_ref.h"
#include "common/settings/settings.h"

namespace quietus::spml {

class Directory;
class Registrations;
// UCX's own objects, which only the source files of this folder look into.
struct ContextHandle;
struct MemoryHandle;

// A rendezvous lands the data in place, which saves a copy and costs a round trip. Up to here that does not pay.
inline constexpr size_t largest_eager = 256 * kibibyte;
// Over TCP, the first bytes of a larger transfer go eagerly, and travel during the rendezvous's round trip. The rest
// starts in the middle of a page: the kernel copies it to just past the start of one, and AMD's Zen 3 takes three times
// as long over a copy whose destination lies a few bytes further into its page than the source.
inline constexpr size_t eager_head = 62 * kibibyte;
constexpr size_t eager_head_of(size_t bytes) { return bytes > largest_eager + eager_head ? eager_head : 0; }
// On an RDMA device, UCX copies the local buffer of a transfer up to this size, and registers a larger one.
inline constexpr size_t largest_copied = 8 * kibibyte;

class UcxContext {
public:
    UcxContext(const Settings& settings, bool one_machine, int peers);
    ~UcxContext();
    UcxContext(const UcxContext&) = delete;
    UcxContext& operator=(const UcxContext&) = delete;

    static bool exists();
    // Whether one of the settings of UCX for which we have a default of our own occurs in the text.
    static bool names_a_default(std::string_view text);

    ContextHandle* handle() const { return handle_; }
    bool has_card() const { return cards_ != 0; }
    // Whether all that the network writes to this PE reaches memory in order, and before a later read is answered.
    bool keeps_writes_in_order() const { return cards_ <= 1 && has_strict_order_; }
    // A card pins what is registered, unless it pages on demand.
    bool pins_memory() const { return pins_memory_; }
    // Whether the buffers of another worker can be pinned.
    bool has_room_for_worker();

    // Null, and nothing is logged, if UCX cannot register it.
    MemoryHandle* try_register(const void* buffer, size_t bytes);
    void deregister(MemoryHandle* memory);
    std::string packed_key(MemoryHandle* memory);

    // Nothing can be sent before these are set.
    const Directory* directory = nullptr;
    Registrations* registrations = nullptr;

private:
    bool can_pin(size_t bytes);

    ContextHandle* handle_ = nullptr;
    size_t cards_ = 0;
    bool has_strict_order_ = true;
    bool pins_memory_ = false;
};

bool machine_has_rdma_device();
// For a name such as "rc_verbs" or "tcp", which its device may follow.
bool is_rdma_transport(std::string_view name);
// Some things UCX tells only by printing them.
std::string printed_text(FunctionRef<void(FILE*)> print);

}  // namespace quietus::spml
