/* What must hold on an RDMA device and cannot fail elsewhere: PROGRAM CASE runs one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../endings/cases.h"

#define MIB (1L << 20)

static long word;

static void exchange(void) {
    long* block = shmem_calloc(MIB, 1);
    shmem_long_p(block, 7, next_pe());
    shmem_long_atomic_add(&word, 8, next_pe());
    shmem_barrier_all();
    CHECK(*block == 7 && word == 8);
}

/* Every PE of these tests runs in one machine, so one can stop another. */
static pid_t stop_pe_1(long* scratch) {
    *scratch = getpid();
    shmem_long_atomic_fetch(&word, next_pe()); /* the first message needs its target, to connect */
    shmem_barrier_all();
    if (me != 0) return 0;
    const pid_t target = (pid_t)shmem_long_g(scratch, 1);
    CHECK(kill(target, SIGSTOP) == 0);
    usleep(300000);
    return target;
}

static void lone_transfers_are_one_sided(void) {
    long* block = shmem_calloc(MIB, sizeof *block);
    const pid_t target = stop_pe_1(block);
    if (target == 0) return;
    for (long round = 1; round <= 100; round++) {
        block[round] = round;
        shmem_long_put(block + 1000, block, 4000, 1);
        shmem_fence();
        shmem_long_p(&word, round, 1);
        shmem_quiet();
        CHECK(shmem_long_g(&word, 1) == round && shmem_long_g(&block[1000 + round], 1) == round);
    }
    CHECK(kill(target, SIGCONT) == 0);
}

/* An atomic is in a batch here, which a stopped PE does not acknowledge. */
static void fences_do_not_block(void) {
    static uint64_t signal;
    long* block = shmem_calloc(MIB, sizeof *block);
    const pid_t target = stop_pe_1(block);
    if (target != 0) {
        block[5000] = 3;
        shmem_long_atomic_set(&block[1], 1, 1);
        shmem_fence();
        shmem_long_p(&block[1], 2, 1);
        shmem_long_put_signal_nbi(block + 2, block + 2, 10000, &signal, 1, SHMEM_SIGNAL_SET, 1);
        shmem_fence();
        usleep(100000);
        CHECK(kill(target, SIGCONT) == 0);
    } else {
        shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 1);
        CHECK(block[5000] == 3);
    }
    shmem_barrier_all();
    CHECK(me != 1 || block[1] == 2);
}

static void forked_child(void) {
    long* block = shmem_calloc(MIB, 1);
    shmem_long_p(block, 1, next_pe());
    shmem_long_p(&word, 1, next_pe());
    shmem_barrier_all();
    char* local = calloc(MIB, 1);
    shmem_getmem(local, block, MIB, next_pe());
    int status = -1;
    if (fork() == 0) _exit(*block + word + local[0] + local[MIB / 2] == 3 ? 0 : 1);
    free(local);
    CHECK(wait(&status) > 0 && status == 0);
}

static void check_filled(const char* block, long size, int value) {
    for (long at = 0; at < size; at += 4096) CHECK(block[at] == value);
    CHECK(block[size - 1] == value);
}

/* The root is not its host's leader, which sends from the root's scratch memory. */
static void repeated_broadcast(void) {
    const long size = 17 * MIB;
    char* source = malloc(size);
    char* dest = shmem_malloc(size);
    for (int round = 1; round <= 2; round++) {
        memset(source, round, size);
        shmem_broadcastmem(SHMEM_TEAM_WORLD, dest, source, size, 1);
        check_filled(dest, size, round);
        shmem_barrier_all();
    }
    free(source);
}

/* The pages of a freed block, and of a local buffer that is mapped anew, are not the ones that were registered. */
static void memory_is_replaced(void) {
    const long size = 96 * MIB;
    const long part = MIB / 4;
    for (int round = 1; round <= 3; round++) {
        char* block = shmem_malloc(size);
        char* local = mmap(NULL, part, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset(local, round, part);
        for (long at = 0; at < size; at += 16 * MIB) shmem_putmem(block + at, local, part, next_pe());
        shmem_barrier_all();
        for (long at = 0; at < size; at += 16 * MIB) {
            check_filled(block + at, part, round);
            shmem_getmem(block + at + part, block + at, part, next_pe());
            check_filled(block + at + part, part, round);
        }
        munmap(local, part);
        shmem_free(block);
    }
}

static void transfer_from(const char* source, long size, int value) {
    static uint64_t signal;
    char* dest = shmem_malloc(size * npes);
    for (int way = 0; way < 6; way++) {
        memset(dest, 0, size * npes);
        shmem_barrier_all();
        if (way == 0) shmem_putmem(dest, source, size, next_pe());
        if (way == 1) shmem_putmem_signal_nbi(dest, source, size, &signal, 1, SHMEM_SIGNAL_ADD, next_pe());
        if (way == 2) shmem_broadcastmem(SHMEM_TEAM_WORLD, dest, source, size, 0);
        if (way == 3) shmem_fcollectmem(SHMEM_TEAM_WORLD, dest, source, size);
        if (way == 4) shmem_alltoallmem(SHMEM_TEAM_WORLD, dest, source, size / npes);
        if (way == 5) shmem_char_max_reduce(SHMEM_TEAM_WORLD, dest, source, size);
        shmem_barrier_all();
        check_filled(dest, size, value);
    }
    shmem_free(dest);
}

static void read_only_sources(void) {
    static const char constant[MIB] = {[0 ... MIB - 1] = 3};
    const int file = memfd_create("source", 0);
    CHECK(write(file, constant, MIB) == MIB);
    const char* mapped = mmap(NULL, MIB, PROT_READ, MAP_SHARED, file, 0);
    for (long size = 1024; size <= MIB; size *= 32) {
        transfer_from(constant, size, 3);
        transfer_from(mapped, size, 3);
    }
}

static void many_contexts(void) {
    for (int i = 0; i < 4; i++) {
        shmem_ctx_t ctx = SHMEM_CTX_INVALID;
        CHECK(shmem_ctx_create(0, &ctx) == 0);
        shmem_ctx_long_p(ctx, &word, i, next_pe());
        CHECK((shmem_ctx_quiet(ctx), shmem_ctx_long_g(ctx, &word, next_pe())) == i);
    }
}

static void large_block(void) { CHECK(shmem_malloc(256 * MIB) != NULL); }

static void cut_link(void) {
    exchange();
    if (me == 0) CHECK(system("nsenter -t 1 -n sh -c 'ip link set wire down; ip address flush dev wire'") == 0);
}

static void link_is_cut_in_a_transfer(void) {
    cut_link();
    for (;;) shmem_long_g(&word, next_pe());
}

/* UCX 1.22 cannot make a worker for it any more. */
static void link_is_cut_before_a_context(void) {
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    cut_link();
    if (me != 0) sleep_forever();
    CHECK(shmem_ctx_create(0, &context) == 0);
    for (;;) shmem_long_g(&word, 1);
}

static void link_is_cut_in_a_wait(void) {
    cut_link();
    me == 0 ? wait_forever() : sleep_forever();
}

static const struct Case cases[] = {CASE(exchange),
                                    CASE(lone_transfers_are_one_sided),
                                    CASE(fences_do_not_block),
                                    CASE(forked_child),
                                    CASE(repeated_broadcast),
                                    CASE(memory_is_replaced),
                                    CASE(read_only_sources),
                                    CASE(many_contexts),
                                    CASE(large_block),
                                    CASE(link_is_cut_in_a_transfer),
                                    CASE(link_is_cut_in_a_wait),
                                    CASE(link_is_cut_before_a_context),
                                    {NULL, NULL}};

int main(int argc, char** argv) {
    init();
    const int status = run_case(cases, argc, argv);
    shmem_finalize();
    say_done(0);
    return status;
}
