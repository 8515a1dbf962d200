// Init.
#pragma once

namespace quietus {

struct Membership;

// Starts the library, or counts one more nested init. Returns the thread level that it provides. Without a `group`, the
// job is the launcher's.
int initialize(int thread_level, const Membership* group = nullptr);

}  // namespace quietus
