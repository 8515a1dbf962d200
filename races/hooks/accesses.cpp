#include "races/hooks/accesses.h"

#include "races/memory/fast_path.h"
#include "races/next.h"
#include "races/rules/operations.h"

namespace quietus::races {
namespace {

bool wants_private(const Buffers& buffers, const Extent& extent, uintptr_t caller) {
    FastThread& thread = quietus_races_thread;
    const bool has_credit = extent.span() > line_bytes
                                ? thread.credit(caller) != 0
                                : thread.has_credit(quietus_races_watched, extent.address, caller);
    if (has_credit) thread.credit(caller)--;
    return has_credit || buffers.may_be_pending(extent.address, extent.span());
}

void check_direct(const Extent& extent, bool writes, const char* what, uintptr_t caller, bool is_instruction) {
    const Checker* checker = Checker::running();
    if (checker == nullptr || is_inside || extent.is_empty()) return;
    const size_t bytes = extent.span();
    const std::optional<Place> place = checker->layout->place_of(extent.address, bytes);
    if (!place && !wants_private(checker->buffers, extent, caller)) return;
    const Entry thread(Entry::access);
    if (!thread) return;
    const Access access{.site = thread->site(what, caller),
                        .traits = static_cast<uint8_t>(Access::direct | (writes ? Access::writes : 0))};
    if (place && place->pe != checker->pe && writes) {
        Operation(*thread, access.site, default_context, place->pe).store_to_neighbour(*place, extent);
    } else if (place && place->pe == checker->pe && is_instruction &&
               extent.address % std::min(bytes, cell_bytes) == 0) {
        thread->record_own_instruction(place->offset, bytes, access, caller);
    } else {
        thread->record(extent, access);
    }
}

const char* name_of_instruction(bool writes) { return writes ? "store" : "load"; }

// A volatile load polls a flag, and races with nothing.
void poll(const volatile void* flag, size_t bytes, uintptr_t caller) {
    const Entry thread;
    if (!thread) return;
    const bool is_symmetric = thread->checker().layout->place_of(address_of(flag), bytes).has_value();
    const Extent extent = Extent::of(flag, 1, bytes);
    if (!is_symmetric && wants_private(thread->checker().buffers, extent, caller)) {
        thread->record(extent, {.site = thread->site("load", caller), .traits = Access::direct});
    }
    if (is_symmetric || has_threads) thread->observe_later(flag, bytes);
}

void set_flag(const volatile void* flag, size_t bytes, uintptr_t caller) {
    const Entry thread;
    if (!thread) return;
    const Extent extent = Extent::of(flag, 1, bytes);
    const std::optional<Place> place = thread->checker().layout->place_of(extent.address, bytes);
    if (!place && !has_threads && !thread->checker().buffers.has_pending()) return;
    const SiteId site = thread->site("store", caller);
    if (place) return Operation(*thread, site, default_context, place->pe).store_flag(*place, extent, {});
    if (wants_private(thread->checker().buffers, extent, caller))
        thread->record(extent, {.site = site, .traits = Access::direct | Access::writes});
    if (has_threads) thread->release(flag, site);
}

}  // namespace

void check_range(const volatile void* start, size_t bytes, bool writes, const char* what, uintptr_t caller) {
    check_direct(Extent::of(start, bytes, 1), writes, what, caller, false);
}

#define VOLATILE_HOOKS(PREFIX, BYTES)                                                                  \
    EXPORTED void __tsan_##PREFIX##_read##BYTES(const void* address) { poll(address, BYTES, CALLER); } \
    EXPORTED void __tsan_##PREFIX##_write##BYTES(const void* address) { set_flag(address, BYTES, CALLER); }
#define VOLATILE_HOOKS_OF_SIZE(BYTES) VOLATILE_HOOKS(volatile, BYTES) VOLATILE_HOOKS(unaligned_volatile, BYTES)

VOLATILE_HOOKS_OF_SIZE(1)
VOLATILE_HOOKS_OF_SIZE(2)
VOLATILE_HOOKS_OF_SIZE(4)
VOLATILE_HOOKS_OF_SIZE(8)
VOLATILE_HOOKS_OF_SIZE(16)

EXPORTED void __tsan_read_range(const void* start, size_t bytes) { check_range(start, bytes, false, "load", CALLER); }
EXPORTED void __tsan_write_range(const void* start, size_t bytes) { check_range(start, bytes, true, "store", CALLER); }

// The compilers call these too. An address of a virtual table means nothing on another PE.
EXPORTED void __tsan_init() {}
EXPORTED void __tsan_vptr_read(void* /*address*/) {}
EXPORTED void __tsan_vptr_update(void* /*address*/, void* /*value*/) {}
EXPORTED void __tsan_ignore_thread_begin() {}
EXPORTED void __tsan_ignore_thread_end() {}

}  // namespace quietus::races

void quietus_races_access(uintptr_t address, size_t bytes, bool writes, uintptr_t caller) noexcept {
    using namespace quietus::races;
    check_direct({address, bytes, 1, 0, bytes}, writes, name_of_instruction(writes), caller, true);
}
