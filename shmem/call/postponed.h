// When an exception unwinds one PE, its destructors call shmem_free and shmem_finalize while the other PEs may be
// elsewhere. That mismatch would end the job before the program's catch could say what is wrong. So such a call meets
// the others in the background, and waits for only a while. If they do not come, the rest of it is postponed. A PE that
// then ends with a failure never makes the postponed calls. One that goes on makes them first, in their order.
#pragma once

#include <functional>

#include "shmem/call/call.h"
#include "shmem/collectives/signature.h"

namespace quietus {

// These four are for use inside the Call. `make` repeats it.
bool must_postpone();
[[gnu::cold]] void postpone(std::function<void()> make);
// For a call that is a barrier of all PEs, and then `rest`.
[[gnu::cold]] void meet_or_postpone(const Signature& signature, const std::function<void()>& rest);
// False if it is the last finalize and all PEs have come to theirs, so that the caller is to go ahead.
[[gnu::cold]] bool finalize_or_postpone(std::function<void()> make);

// Makes the postponed calls, unless the call that is beginning may go ahead of them.
void catch_up_before(Call::Kind kind, int target);

}  // namespace quietus
