#include "common/output/output.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ostream>

#include "common/base/bits.h"
#include "common/output/file_streams.h"
#include "common/system/clock.h"
#include "common/system/interrupted_stack.h"
#include "common/threads/stack_room.h"

// Weak, so that a program without them need not have them. <iostream> would bring a static destructor.
[[gnu::weak]] void flush_fortran_unit(const int* unit) asm("_gfortran_flush_i4");
[[gnu::weak]] void inquire_of_fortran(void* statement) asm("_gfortran_st_inquire");
[[gnu::weak]] extern std::ostream standard_cout asm("_ZSt4cout");

// glibc's list of open streams. Its iterator type is FILE*.
[[gnu::weak]] void lock_stream_list() asm("_IO_list_lock");
[[gnu::weak]] void unlock_stream_list() asm("_IO_list_unlock");
[[gnu::weak]] FILE* first_stream() asm("_IO_iter_begin");
[[gnu::weak]] FILE* next_stream(FILE* stream) asm("_IO_iter_next");
[[gnu::weak]] void write_stream_buffer() asm("_IO_do_write");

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

void flush_cxx_streams() {
    // std::cout is all zeros until the program's start-up code constructs it.
    if (&standard_cout != nullptr && load_bytes<void*>(&standard_cout) != nullptr) standard_cout.flush();
    if (first_stream == nullptr) return;
    std::array<FILE*, most_file_streams> candidates{};
    size_t count = 0;
    lock_stream_list();
    for (FILE* stream = first_stream(); stream != nullptr && count < candidates.size(); stream = next_stream(stream)) {
        if (may_underlie_file_stream(stream)) candidates[count++] = stream;
    }
    unlock_stream_list();
    flush_file_streams(std::span(candidates).first(count), patience / 2);
}

void* flush_streams(void* /*unused*/) {
    flush_free_streams();
    flush_cxx_streams();
    sleep_until(flush_free_streams, patience / 2);
    return nullptr;
}

void* flush_fortran_units(void* /*unused*/) {
    flush_fortran_unit(nullptr);
    return nullptr;
}

// What gfortran passes for INQUIRE (FILE=file, NUMBER=unit, IOSTAT=status).
struct FortranInquiry {
    int flags = 0x4220;
    std::array<int, 9> unused{};
    int* status = nullptr;
    std::array<void*, 2> unasked{};
    int* unit = nullptr;
    std::array<void*, 4> also_unasked{};
    const char* file = nullptr;
    size_t file_length = 0;
    std::array<char, 512> rest{};
};

// A flush of all units skips those from NEWUNIT=, and stops at one that is in use, as in PRINT *, SHMEM_G(X, PE).
void* flush_fortran_files(void* /*unused*/) {
    DIR* descriptors = inquire_of_fortran != nullptr ? opendir("/proc/thread-self/fd") : nullptr;
    if (descriptors == nullptr) return nullptr;
    while (const dirent* entry = readdir(descriptors)) {
        const long descriptor = strtol(entry->d_name, nullptr, 10);
        if (descriptor <= STDERR_FILENO) continue;
        std::array<char, 48> path{};
        const size_t length = snprintf(path.data(), path.size(), "/proc/thread-self/fd/%ld", descriptor);
        int status = 0;
        int unit = -1;
        FortranInquiry inquiry{.status = &status, .unit = &unit, .file = path.data(), .file_length = length};
        inquire_of_fortran(&inquiry);
        if (unit != -1) flush_fortran_unit(&unit);
    }
    closedir(descriptors);
    return nullptr;
}

void run_briefly(void* (*flush)(void*)) {
    pthread_t thread{};
    if (const StackRoom room; pthread_create(&thread, nullptr, flush, nullptr) != 0) {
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
    if (flush_fortran_unit == nullptr) return;
    run_briefly(flush_fortran_files);
    run_briefly(flush_fortran_units);
}

void flush_all_output() {
    flush_before_waiting();
    run_briefly(flush_streams);
}

void flush_in_signal_handler() {
    flush_standard_output();
    flush_streams(nullptr);
    if (flush_fortran_unit == nullptr) return;
    flush_fortran_units(nullptr);
    flush_fortran_files(nullptr);  // last, since it needs malloc
}

bool signal_interrupted_a_flush() {
    return find_interrupted_frame([](const StackFrame& frame) {
        return frame.function == reinterpret_cast<uintptr_t>(write_stream_buffer) || writes_file_stream(frame.function);
    });
}

void buffer_standard_output_by_line() {
    const size_t size = __fbufsize(stdout);
    const bool is_default = size == 0 || size == static_cast<size_t>(getpagesize());
    if (!is_default || ftrylockfile(stdout) != 0) return;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    fflush(stdout);  // in glibc, the new mode holds from the next flush on
    funlockfile(stdout);
}

}  // namespace quietus
