// Counts primes with several threads in each PE, which take their tasks from one counter on PE 0.
// Each thread has a context of its own, so it never waits for another thread's operations to complete.
#include <pthread.h>
#include <shmem.h>
#include <stdio.h>

enum { THREADS = 3, LIMIT = 100000, TASK_SIZE = 1000, PRIMES_BELOW_LIMIT = 9592 };

static long next_number, primes;  // only PE 0's are used

static int is_prime(long number) {
    for (long divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) return 0;
    }
    return number >= 2;
}

static void* work(void* unused) {
    // SHMEM_CTX_PRIVATE promises that no other thread will use the context.
    shmem_ctx_t context;
    if (shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) != 0) shmem_global_exit(1);

    for (;;) {
        const long first = shmem_ctx_long_atomic_fetch_add(context, &next_number, TASK_SIZE, 0);
        if (first >= LIMIT) break;
        long found = 0;
        for (long number = first; number < first + TASK_SIZE; number++) found += is_prime(number);
        shmem_ctx_long_atomic_add(context, &primes, found, 0);
    }

    shmem_ctx_destroy(context);  // completes its operations; shmem_barrier_all does so only for the default context
    return unused;
}

int main(void) {
    int provided = SHMEM_THREAD_SINGLE;
    if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0 || provided != SHMEM_THREAD_MULTIPLE) return 1;

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, work, NULL) != 0) shmem_global_exit(1);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    shmem_barrier_all();

    const long answer = shmem_long_g(&primes, 0);
    const int right = answer == PRIMES_BELOW_LIMIT;
    if (shmem_my_pe() == 0) {
        printf("%ld primes below %d, found by %d threads on each of %d PEs: %s\n", answer, LIMIT, THREADS,
               shmem_n_pes(), right ? "correct" : "WRONG");
    }
    shmem_finalize();
    return right ? 0 : 1;
}
