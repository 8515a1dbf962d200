/* Jobs with regions, pauses and known weaknesses. The first argument picks one. Tests find lines by their comments. */
#include <shmemx.h>
#include <signal.h>
#include <string.h>

#include "check.h"

enum { rounds = 2000 };

static long word;
static long table[rounds];

static int right(void) { return (shmem_my_pe() + 1) % shmem_n_pes(); }

static void gather(int count) {
    for (int i = 0; i < count; i++) CHECK(shmem_long_g(&table[i], right()) == 0); /* gather */
}

static void regions(void) {
    char name[] = "inner";
    shmem_long_p(&word, 1, right()); /* before */
    shmemx_region_begin("outer <b>");
    for (int pass = 0; pass < 3; pass++) {
        shmemx_region_begin(name);
        gather(5);
        usleep(10 * 1000);
        shmemx_region_end("inner");
    }
    gather(2);
    shmemx_region_end("outer <b>");
    shmemx_region_begin("never ended");
}

static void paused(void) {
    gather(1);
    shmem_pcontrol(1);
    gather(10);
    shmemx_region_begin("across");
    shmem_pcontrol(0);
    shmemx_region_begin("within");
    gather(100);
    usleep(300 * 1000);
    shmemx_region_end("within");
    shmem_pcontrol(2);
    gather(1000);
    shmemx_region_end("across");
}

static void quiets(int puts_of_a_quiet) {
    for (int i = 1; i <= rounds; i++) {
        shmem_long_p(&word, i, right());
        if (i % puts_of_a_quiet == 0) shmem_quiet(); /* quiet */
    }
}

static void barriers(int by_turns) {
    for (int i = 0; i < 6; i++) {
        if (shmem_my_pe() == (by_turns ? i % shmem_n_pes() : 1)) usleep(100 * 1000);
        shmem_barrier_all(); /* barrier */
    }
}

static void updates(void) {
    for (int i = 0; i < 10 * rounds; i++) shmem_long_atomic_add(&word, 1, right()); /* update */
}

/* Calls and regions that alternate, so that none continues the one before. */
static void many(void) {
    for (int i = 0; i < 50000; i++) {
        shmemx_region_begin(i % 2 ? "odd" : "even");
        shmem_long_p(&word, i, shmem_my_pe());
        shmem_fence();
        shmemx_region_end(i % 2 ? "odd" : "even");
    }
}

/* PE 0 computes for ever, or PE 2 stops, and the others wait. */
static void hang(int stops) {
    many();
    shmemx_region_begin("stuck");
    if (stops && shmem_my_pe() == 2) raise(SIGSTOP);
    while (shmem_my_pe() == 0) sleep(1);
    shmem_barrier_all(); /* hang */
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    const char* job = argv[1];
    if (strcmp(job, "paused") == 0) shmem_pcontrol(0);
    shmem_init();
    check_pe_count();
    if (strcmp(job, "regions") == 0) regions();
    if (strcmp(job, "paused") == 0) paused();
    if (strcmp(job, "fetches") == 0) gather(rounds);
    if (strcmp(job, "lone_quiets") == 0) quiets(1);
    if (strcmp(job, "shared_quiets") == 0) quiets(4);
    if (strcmp(job, "late") == 0) barriers(0);
    if (strcmp(job, "late_by_turns") == 0) barriers(1);
    if (strcmp(job, "updates") == 0) updates();
    if (strcmp(job, "many") == 0) many();
    if (strcmp(job, "hang") == 0) hang(0);
    if (strcmp(job, "stop") == 0) hang(1);
    if (strcmp(job, "nameless") == 0) shmemx_region_begin(NULL);
    for (int i = 0; i < 3 && strcmp(job, "stray") == 0; i++) shmemx_region_end("typo");
    shmem_finalize();
    return 0;
}
