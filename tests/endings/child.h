/* fork for programs that also run under LeakSanitizer. A child has none of its parent's other threads: what only they
 * point to would count as leaked, and the search would wait forever for an allocator lock that one of them held. */
#pragma once

#include <unistd.h>

static int is_child;

static inline pid_t fork_child(void) {
    const pid_t child = fork();
    if (child == 0) is_child = 1;
    return child;
}

#ifdef __cplusplus
extern "C"
#endif
    int
    __lsan_is_turned_off(void) {  // NOLINT(misc-definitions-in-headers): each program is one file
    return is_child;
}
