// An exception unwinds through destructors that free and finalize. The arguments say who throws, and what follows.
#include <sched.h>
#include <unistd.h>

#include <stdexcept>
#include <string>

#include "check.h"

struct Session {
    Session() { shmem_init(); }
    ~Session() { shmem_finalize(); }
};

struct Block {
    ~Block() { shmem_quiet(), shmem_free(data); }
    long* data = static_cast<long*>(shmem_calloc(8, sizeof(long)));
};

static std::string who, then;
static long one = 1, sum, flag;

static void work() {
    const Block first;
    const Block second;
    if (then == "get" && shmem_my_pe() == 0) usleep(100000), flag = 1;
    if (who == "all" || shmem_my_pe() == 1) throw std::runtime_error("cannot open the mesh");
    if (who == "one") shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &one, 1);
    if (who == "one_awaited") shmem_long_wait_until(first.data, SHMEM_CMP_EQ, 1);
}

// Every PE must have the same heap, and be in step.
static void go_on() {
    const Block block;
    shmem_long_atomic_inc(block.data, 0);
    shmem_barrier_all();
    CHECK(shmem_long_g(block.data, 0) == shmem_n_pes());
}

static int run() {
    const Session session;
    check_pe_count();
    if (then == "return" || then == "succeed" || then == "init") return work(), 0;
    try {
        work();
    } catch (const std::exception& error) {
        fprintf(stderr, "%d: %s\n", shmem_my_pe(), error.what());
        if (then == "global_exit") shmem_global_exit(3);
        if (then == "finalize") return 3;
    }
    // These rely on the barrier in shmem_free.
    if (then == "get") CHECK(shmem_long_g(&flag, 0) == 1);
    if (then == "poll" && shmem_my_pe() == 0) shmem_long_atomic_set(&flag, 1, 1);
    while (then == "poll" && shmem_long_atomic_fetch(&flag, 1) == 0) sched_yield();
    return go_on(), 0;
}

int main(int /*argc*/, char** argv) try {
    who = argv[1], then = argv[2];
    return run();
} catch (const std::exception& error) {
    fprintf(stderr, "%s\n", error.what());
    if (then != "init") return then == "return" ? 3 : 0;
    const Session session;
    return go_on(), 0;
}
