// What a PE's operations cost when a program stays outside the library. The figures are nanoseconds.
//
//   put_after_pause    from a put, after 2 ms of silence, until PE 1's plain loads see it
//   end_of_burst       the same for the last of 100 puts
//   end_of_stream      the same for the last of 100,000
//   plain_pingpong     a round trip of puts, each awaited with plain loads
//   get_from_waiting   a get from a PE that is in a barrier
//   get_from_computing a get from a PE that computes
//   work_alone         a step of that PE's work while nobody asks
//   work_while_serving the same while PE 0 gets in a loop
//
// The first three compare the clocks of two PEs, so they need one machine.
#include "measure.h"

enum { SAMPLES = 51, PAUSE_NS = 2000000, WORK_NS = 200000000 };

static long flag, cells[1024];
static double sent_at, figure;

static void await_by_loads(long value) {
    while (__atomic_load_n(&flag, __ATOMIC_ACQUIRE) < value) continue;
}

static void restart(void) {
    shmem_barrier_all();
    flag = 0;
    shmem_barrier_all();
}

static double delay_of_last_put(long puts) {
    double delays[SAMPLES] = {0};
    restart();
    for (long sample = 1; sample <= SAMPLES; sample++) {
        if (me == 0) {
            for (const double start = now_ns(); now_ns() - start < PAUSE_NS;) continue;
            for (long i = 1; i < puts; i++) shmem_long_p(&cells[i % 1024], i, 1);
            sent_at = now_ns();
            shmem_long_p(&flag, sample, 1);
            await_by_loads(sample);
        } else if (me == 1) {
            await_by_loads(sample);
            const double seen_at = now_ns();
            delays[sample - 1] = seen_at - shmem_double_g(&sent_at, 0);
            shmem_long_p(&flag, sample, 0);
        }
        shmem_barrier_all();
    }
    qsort(delays, SAMPLES, sizeof *delays, ascending);
    figure = delays[SAMPLES / 2];
    shmem_barrier_all();
    return shmem_double_g(&figure, 1);
}

static void pingpong(long n) {
    for (long i = 1; i <= n && me < 2; i++) {
        if (me == 1) await_by_loads(i);
        shmem_long_p(&flag, i, 1 - me);
        if (me == 0) await_by_loads(i);
    }
}

// Returns the time of a step.
static double work(void) {
    const double start = now_ns();
    long steps = 0;
    for (uint64_t x = 1; __atomic_load_n(&flag, __ATOMIC_ACQUIRE) == 0; steps++) {
        x = next_random(x);
        __asm__ volatile("" : "+r"(x));
    }
    return (now_ns() - start) / (double)steps;
}

// PE 0's time for a get, and PE 1's for a step.
static void get_for_a_while(int gets, int works) {
    restart();
    if (me == 0) {
        long count = 0;
        const double start = now_ns();
        for (; now_ns() - start < WORK_NS; count++) check(!gets || shmem_long_g(&flag, 1) == 0, "latency");
        figure = (now_ns() - start) / (double)count;
        shmem_long_p(&flag, 1, 1);
    } else if (me == 1 && works) {
        figure = work();
    }
    shmem_barrier_all();
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    if (wanted("put_after_pause")) report("put_after_pause", delay_of_last_put(1));
    if (wanted("end_of_burst")) report("end_of_burst", delay_of_last_put(100));
    if (wanted("end_of_stream")) report("end_of_stream", delay_of_last_put(100000));
    if (wanted("plain_pingpong")) report("plain_pingpong", measure((Benchmark){restart, pingpong, NULL}));
    get_for_a_while(1, 0);
    report("get_from_waiting", figure);
    get_for_a_while(1, 1);
    const double while_serving = shmem_double_g(&figure, 1);
    report("get_from_computing", figure);
    get_for_a_while(0, 1);
    report("work_alone", shmem_double_g(&figure, 1));
    report("work_while_serving", while_serving);
    shmem_finalize();
    return 0;
}
