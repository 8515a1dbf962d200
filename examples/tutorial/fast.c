// As total.c, with look-ups that wait side by side.
#include <shmemx.h>
#include <stdio.h>

enum { PART = 1000, QUESTIONS = 20000 };
static long* table;
static long questions[QUESTIONS];
static int ready;
static long sum;

static long look_up(long n) { return shmem_long_g(&table[n % PART], n / PART); }

static inline void answer(size_t i, void* list) {
    const long square = look_up(((long*)list)[i]);
    sum += square;
}

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    table = shmem_malloc(PART * sizeof *table);
    for (long i = 0; i < PART; i++) table[i] = (me * PART + i) * (me * PART + i);
    shmem_barrier_all();  // every part is filled

    const int next = (me + 1) % npes;
    long list[QUESTIONS];
    for (long i = 0; i < QUESTIONS; i++) list[i] = i * (me + 1) % (npes * PART);
    shmem_long_put(questions, list, QUESTIONS, next);
    shmem_fence();  // the list arrives before the flag
    shmem_int_atomic_set(&ready, 1, next);

    shmem_int_wait_until(&ready, SHMEM_CMP_EQ, 1);
    shmemx_forall(QUESTIONS, answer, questions);

    static long total;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &sum, 1);
    if (me == 0) printf("The total is %ld\n", total);

    shmem_free(table);
    shmem_finalize();
    return 0;
}
