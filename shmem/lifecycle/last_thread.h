// POSIX ends a process when its last thread does, which the library's own threads would prevent.
#pragma once

namespace quietus {

// For the thread that calls init: the program's threads cannot all end unless this one does.
void exit_after_last_thread();

}  // namespace quietus
