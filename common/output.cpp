#include "common/output.h"

#include <pthread.h>

#include <cstdio>
#include <ostream>

#include "common/bits.h"
#include "common/clock.h"

// Weak, so that a program without them need not have them. <iostream> would bring a static destructor.
[[gnu::weak]] void flush_fortran_unit(const int* unit) asm("_gfortran_flush_i4");
[[gnu::weak]] extern std::ostream standard_cout asm("_ZSt4cout");

namespace quietus {
namespace {

void* flush_c_streams(void* /*unused*/) {
    // std::cout is all zeros until the program's start-up code constructs it.
    if (&standard_cout != nullptr && load_bytes<void*>(&standard_cout) != nullptr) standard_cout.flush();
    fflush(stdout);
    fflush(nullptr);
    return nullptr;
}

void* flush_fortran_units(void* /*unused*/) {
    flush_fortran_unit(nullptr);
    return nullptr;
}

void run_briefly(void* (*flush)(void*)) {
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, flush, nullptr) != 0) {
        flush(nullptr);
        return;
    }
    if (!sleep_until([&] { return pthread_tryjoin_np(thread, nullptr) == 0; }, 700 * millisecond)) {
        pthread_detach(thread);
    }
}

}  // namespace

void flush_standard_output() {
    if (ftrylockfile(stdout) != 0) return;
    fflush(stdout);
    funlockfile(stdout);
}

void flush_before_waiting() {
    flush_standard_output();
    if (flush_fortran_unit != nullptr) run_briefly(flush_fortran_units);
}

void flush_all_output() {
    flush_before_waiting();
    run_briefly(flush_c_streams);
}

}  // namespace quietus
