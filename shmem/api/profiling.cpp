// What a program tells the profile and the timeline.
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/settings/settings_values.h"
#include "shmem/api/routine.h"
#include "shmem/observe/profile.h"

using namespace quietus;

namespace {

const char* checked_name(const char* name) {
    if (name == nullptr || *name == '\0') fail("the region has no name; pass the same text to its beginning and end");
    return name;
}

// Only a warning: the job would have run on if nobody were looking.
[[gnu::cold]] void warn_of_stray_end(const char* name) {
    static constinit std::atomic<bool> has_warned{false};
    if (has_warned.exchange(true)) return;
    warn("%s: this thread has not begun a region \"%s\" since init; such calls are ignored", this_thread.call.name,
         printable(name).c_str());
}

}  // namespace

ROUTINE(void, shmem_pcontrol, int level, ...) {
    const Call call(HERE, Call::annotation);
    profile::set_paused(level <= 0);
}

ROUTINE(void, shmemx_region_begin, const char* name) {
    const Call call(HERE, Call::annotation);
    profile::begin_region(checked_name(name));
}

ROUTINE(void, shmemx_region_end, const char* name) {
    const Call call(HERE, Call::annotation);
    if (!profile::end_region(checked_name(name))) warn_of_stray_end(name);
}
