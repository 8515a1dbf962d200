// When an exception unwinds one PE, its destructors call shmem_free and shmem_finalize while the other PEs are
// elsewhere. That mismatch would end the job before the program's catch could say what is wrong. So these calls are
// postponed. A PE that then ends with a failure never makes them. One that goes on makes them first, in their order.
#pragma once

#include <functional>

#include "shmem/call/call.h"

namespace quietus {

// These two are for use inside the Call. `make` repeats it.
bool must_postpone();
[[gnu::cold]] void postpone(std::function<void()> make);

// Makes the postponed calls, unless the call that is beginning may go ahead of them.
void catch_up_before(Call::Kind kind, int target);

}  // namespace quietus
