// The data that quietus/inline.h reads from compiled programs, with assertions that its layout matches the library's.
#define QUIETUS_NO_INLINE
#include <quietus/inline.h>

#include <cstddef>

#include "shmem/teams/team.h"

namespace quietus {

using ContextSlot = Contexts::Slot;
static_assert(Contexts::capacity == UINT16_MAX + 1);
static_assert(sizeof(ContextSlot) == sizeof(quietus_context) && sizeof(spml::MappedSegment) == sizeof(quietus_segment));
static_assert(offsetof(ContextSlot, handle) == offsetof(quietus_context, handle_) &&
              offsetof(ContextSlot, routes.pes) == offsetof(quietus_context, pes_) &&
              offsetof(ContextSlot, routes.atomic_pes) == offsetof(quietus_context, atomic_pes_) &&
              offsetof(ContextSlot, routes.table) == offsetof(quietus_context, routes_));
static_assert(offsetof(spml::MappedSegment, local) == offsetof(quietus_segment, local_) &&
              offsetof(spml::MappedSegment, limit) == offsetof(quietus_segment, limit_) &&
              offsetof(spml::MappedSegment, remote) == offsetof(quietus_segment, remote_));

}  // namespace quietus

constinit const void* const quietus_contexts = quietus::Contexts::slots();
