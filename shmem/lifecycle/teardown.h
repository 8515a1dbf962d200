// Finalization. One function tears down, whoever asks.
#pragma once

#include "shmem/call/call.h"

namespace quietus {

enum class Teardown {
    by_finalize,  // releases everything; init may follow again
    at_exit,      // leaves memory and the direct path to other threads and later handlers
};

// Does nothing if another thread has done it, and waits if one is doing it.
void tear_down(Teardown kind, Call& call);

// What start_pes promises at exit: all operations are complete and all PEs have met. The library goes on working.
void complete_and_meet();

}  // namespace quietus
