// What glibc lacks before 2.30. Where that is so, configure puts this file in front of every C++ source. It includes no
// header of the C library, since a source may have to set a macro before the first one.
#pragma once

#include <asm/unistd.h>

extern "C" {
long syscall(long number, ...) noexcept;
inline int gettid() noexcept { return static_cast<int>(syscall(__NR_gettid)); }
inline int tgkill(int process, int thread, int signal) {
    return static_cast<int>(syscall(__NR_tgkill, process, thread, signal));
}
}
