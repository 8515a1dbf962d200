/* Assertions for the test programs, in C and C++. */
#ifndef QUIETUS_TESTS_CHECK_H
#define QUIETUS_TESTS_CHECK_H

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Not a status that the library or a launcher gives, so a test that expects a failure cannot mistake it for one. */
#define CHECK_FAILED_STATUS 99

/* Leaves by _exit, without calling the library: that may be what is broken, or not be running at all. */
__attribute__((noreturn, cold)) static inline void check_failed(const char* file, int line, const char* condition) {
    fprintf(stderr, "%s:%d: CHECK failed: %s\n", file, line, condition);
    fflush(stdout);
    _exit(CHECK_FAILED_STATUS);
}

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : check_failed(__FILE__, __LINE__, #__VA_ARGS__))

/* Catches a job that fell apart into singletons, each of which would pass. */
static inline void check_pe_count(void) {
    const char* expected = getenv("EXPECTED_PES");
    CHECK(expected && shmem_n_pes() == atoi(expected));
}

#endif
