/* Addresses that are not symmetric. With AS_LIBRARY, this is the shared library that holds one of them. */
#ifdef AS_LIBRARY
static long library_table[100000];
long* in_library(void) { return &library_table[90000]; }
#else
#include <pthread.h>
#include <shmemx.h>

#include "scenario.h"

long* in_library(void);
static _Thread_local long own_word;
static long remote_word;

static void put_to(long* word) {
    if (me == 1) shmem_long_p(word, 1, 0);
}
static void* put_to_own_word(void* unused) { return put_to(&own_word), unused; }

SCENARIO(library) { put_to(in_library()); }
SCENARIO(thread_local_of_main) { put_to(&own_word); }
THREADED_SCENARIO(thread_local_of_another) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, put_to_own_word, NULL) == 0 && pthread_join(thread, NULL) == 0);
}
static void put_to_local(size_t i, void* unused) {
    long word = 0;
    (void)unused;
    (void)shmem_long_g(&remote_word, 0);
    if (i == 5) put_to(&word);
}
SCENARIO(local_of_iteration) { shmemx_forall(8, put_to_local, NULL); }
SCENARIO(large_block) { put_to(calloc(1 << 24, 1)); }
SCENARIO(unmapped) {
    long* volatile wild = (long*)4096;
    put_to(wild);
}
#endif
