// Undoes what loading UCX does to the process's signals.
#pragma once

namespace quietus::spml {

// UCX makes SIGHUP a request for debug output, and answers a crash with a backtrace. This puts back the handlers that
// it replaced, unless the user has set its variables for them or the program has installed its own since.
void take_signals_back_from_ucx();

}  // namespace quietus::spml
