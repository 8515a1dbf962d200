#include "common/output.h"

#include <pthread.h>
#include <stdio_ext.h>

#include <cstdio>
#include <ostream>

#include "common/bits.h"
#include "common/clock.h"

// Weak, so that a program without them need not have them. <iostream> would bring a static destructor.
[[gnu::weak]] void flush_fortran_unit(const int* unit) asm("_gfortran_flush_i4");
[[gnu::weak]] extern std::ostream standard_cout asm("_ZSt4cout");

// glibc's list of streams, in which a position is the stream itself.
[[gnu::weak]] void lock_stream_list() asm("_IO_list_lock");
[[gnu::weak]] void unlock_stream_list() asm("_IO_list_unlock");
[[gnu::weak]] FILE* first_stream() asm("_IO_iter_begin");
[[gnu::weak]] FILE* next_stream(FILE* stream) asm("_IO_iter_next");

namespace quietus {
namespace {

// fflush(NULL) would wait for a thread that is blocked in fgets, and meanwhile keep everyone, UCX too, from opening
// files. Returns whether nothing is left to write.
bool flush_free_streams() {
    if (first_stream == nullptr) return fflush(nullptr), true;
    bool finished = true;
    lock_stream_list();
    for (FILE* stream = first_stream(); stream != nullptr; stream = next_stream(stream)) {
        if (ftrylockfile(stream) != 0) {
            finished &= __fpending(stream) == 0;
            continue;
        }
        if (__fpending(stream) != 0) fflush(stream);
        funlockfile(stream);
    }
    unlock_stream_list();
    return finished;
}

constexpr uint64_t patience = 700 * millisecond;

void* flush_c_streams(void* /*unused*/) {
    // std::cout is all zeros until the program's start-up code constructs it.
    if (&standard_cout != nullptr && load_bytes<void*>(&standard_cout) != nullptr) standard_cout.flush();
    sleep_until(flush_free_streams, patience);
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
    if (!sleep_until([&] { return pthread_tryjoin_np(thread, nullptr) == 0; }, patience)) {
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
