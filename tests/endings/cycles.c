/* cycles COUNT: starts and finalizes COUNT times, leaving things behind each time, and checks that nothing piles up. */
#include <ctype.h>
#include <dirent.h>
#include <malloc.h>
#include <sys/prctl.h>

#include "cases.h"

enum { WARM_UP = 10, BLOCK_LONGS = 32768 };

struct Usage {
    long descriptors, threads, mapped_kib, resident_kib, allocated_kib;
};

static long total;

static long count_entries(const char* path) {
    long count = 0;
    DIR* directory = opendir(path);
    CHECK(directory);
    for (struct dirent* entry = readdir(directory); entry; entry = readdir(directory)) count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

static struct Usage measure(void) {
    struct Usage usage = {count_entries("/proc/self/fd"), count_entries("/proc/self/task"), 0, 0,
                          (long)(mallinfo2().uordblks / 1024)};
    char line[512];
    int is_fixed = 0; /* malloc's heap and the stack vary, and UCX's advice on huge pages cuts the heap into pieces */
    FILE* maps = fopen("/proc/self/smaps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps)) {
        if (!isupper((unsigned char)line[0])) is_fixed = !strstr(line, "[heap]") && !strstr(line, "[stack]");
        if (strncmp(line, "Size:", 5) == 0 && is_fixed) usage.mapped_kib += strtol(line + 5, NULL, 10);
        if (strncmp(line, "Rss:", 4) == 0) usage.resident_kib += strtol(line + 4, NULL, 10);
    }
    fclose(maps);
    return usage;
}

static void cycle(long number) {
    shmem_ctx_t idle = SHMEM_CTX_INVALID;
    shmem_ctx_t live = SHMEM_CTX_INVALID;
    shmem_team_t team = SHMEM_TEAM_INVALID;
    if (number % 2)
        init();
    else
        threaded_init();
    long* block = shmem_calloc((size_t)2 * BLOCK_LONGS, sizeof(long));
    long* lock = shmem_calloc(1, sizeof(long));
    CHECK(block && lock && shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team) == 0);
    CHECK(shmem_ctx_create(0, &idle) == 0 && shmem_team_create_ctx(team, 0, &live) == 0);
    shmem_ctx_long_p(idle, block, number, next_pe());
    shmem_ctx_destroy(idle);
    shmem_barrier_all();
    CHECK(block[0] == number);
    shmem_barrier_all();

    if (me == number % npes) shmem_set_lock(lock);
    shmem_ctx_long_put_nbi(live, block, block + BLOCK_LONGS, BLOCK_LONGS, next_pe());
    shmem_ctx_long_atomic_inc(live, &total, next_pe());
    shmem_finalize();
    CHECK(total >= number); /* the neighbour cannot be behind */
}

static struct Usage measure_settled(void) {
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0); /* or measuring could fault a huge page in */
    usleep(100000);                                    /* a joined thread stays listed for a moment */
    malloc_trim(0);
    const struct Usage usage = measure();
    CHECK(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0) == 0);
    return usage;
}

int main(int argc, char** argv) {
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count <= WARM_UP) return 2;
    for (long number = 1; number <= WARM_UP; number++) cycle(number);
    struct Usage before = measure_settled();
    for (long number = WARM_UP + 1; number <= count; number++) cycle(number);
    struct Usage after = measure_settled();
    CHECK(total == count);
    printf("descriptors %ld %ld threads %ld %ld mapped_kib %ld %ld resident_kib %ld %ld allocated_kib %ld %ld\n",
           before.descriptors, after.descriptors, before.threads, after.threads, before.mapped_kib, after.mapped_kib,
           before.resident_kib, after.resident_kib, before.allocated_kib, after.allocated_kib);
    return 0;
}
