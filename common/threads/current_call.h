// The library call that each thread is in, so that any layer can name it in a message.
#pragma once

#include <cstdint>

namespace quietus {

namespace spml {
class Task;
}

struct Site {
    const char* name = nullptr;    // the routine as the user wrote it
    const void* caller = nullptr;  // its return address
};

struct ThreadState {
    Site call;
    Site alias;  // the Fortran routine that is calling a C one, whose name messages use instead
    uint64_t waited_ns = 0;
    spml::Task* task = nullptr;  // set while a wait may switch to another stack
    // What the library has called back into, if anything. No collective may be called there.
    const char* callback = nullptr;
    bool closes_gate = false;  // this thread tears the library down, or belongs to it: it is never parked (gate.h)
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread;

}  // namespace quietus
