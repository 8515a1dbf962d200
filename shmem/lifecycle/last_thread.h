// POSIX ends a process when its last thread does, which the library's own threads would prevent.
#pragma once

namespace quietus {

// The main thread and the one that calls init call this. Should it end, something is left to call exit once the
// program's other threads have ended too.
void exit_after_last_thread();

}  // namespace quietus
