/* Forks 300 times beside a thread that allocates. Each child must get globals of its own and leave the parent's whole.
 */
#include <stdatomic.h>
#include <sys/wait.h>

#include "cases.h"

enum { FORKS = 300, SLOTS = 64 };

static long in_data = 42, in_bss[4096], arrivals;
static atomic_int stop;

static void* allocate_and_free(void* unused) {
    unsigned char* slots[SLOTS] = {NULL};
    unsigned state = 1;
    while (!stop) {
        int slot = rand_r(&state) % SLOTS;
        CHECK(!slots[slot] || slots[slot][0] == slot);
        free(slots[slot]);
        slots[slot] = malloc(1 + (size_t)rand_r(&state) % 200000);
        CHECK(slots[slot]);
        slots[slot][0] = (unsigned char)slot;
        if (slot == 0) usleep(1);
    }
    for (int slot = 0; slot < SLOTS; slot++) free(slots[slot]);
    return unused;
}

static void be_child(long number) {
    int saw_parent_at_fork = in_data == 42 && in_bss[4000] == number;
    in_data = in_bss[4000] = in_bss[0] = -1;
    char* text = strdup("the child allocates too");
    int allocated = text != NULL;
    free(text);
    exit(saw_parent_at_fork && allocated ? 0 : 1);
}

int main(void) {
    init();
    printf("%s\n", shmem_ptr(&in_data, next_pe()) && shmem_ptr(in_bss, next_pe()) ? "mapped" : "unmapped");
    fflush(stdout);
    pthread_t allocator = spawn(allocate_and_free, NULL);
    for (long number = 1; number <= FORKS; number++) {
        int status = -1;
        in_bss[4000] = number;
        pid_t child = fork();
        if (child == 0) be_child(number);
        in_bss[4000] = 0; /* too late for the child to see */
        shmem_long_atomic_inc(&arrivals, next_pe());
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        CHECK(in_data == 42 && in_bss[0] == 0 && in_bss[4000] == 0);
    }
    stop = 1;
    pthread_join(allocator, NULL);
    shmem_barrier_all();
    CHECK(arrivals == FORKS && shmem_long_g(&in_data, next_pe()) == 42);
    shmem_finalize();
    return 0;
}
