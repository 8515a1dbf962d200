// Undoes what loading UCX does to the process's signals.
#pragma once

namespace quietus::spml {

// UCX makes SIGHUP a request for debug output. Programs expect it to end the process.
void restore_hangup_signal();

}  // namespace quietus::spml
