// Running a function while the other threads of this process stand still.
#pragma once

#include "common/base/function_ref.h"

namespace quietus {

// The threads are held as a debugger holds them, which needs no signal that they could block, and lets their sleeps
// and reads go on afterwards. One of them may hold any lock, so `work` must take none, nor allocate.
// False, with `work` not done, where the process may not be traced or already is.
bool run_with_other_threads_paused(FunctionRef<void()> work);

}  // namespace quietus
