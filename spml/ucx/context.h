// UCX itself: its configuration, and what all the workers of a PE share.
#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/bits.h"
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
    // Whether UCX has an RDMA device, which pins what is registered.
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
    bool pins_memory_ = false;
};

bool machine_has_rdma_device();

}  // namespace quietus::spml
