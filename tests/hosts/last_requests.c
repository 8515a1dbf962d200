/* last_requests KIND: both PEs print "ready PE PID". On SIGUSR2, PE 1 sends requests that need an answer, and is killed
 * before it has any. PE 0 stays outside the library. */
#include <signal.h>

#include "../endings/cases.h"

enum { REQUESTS = 16, BIG = 1 << 20 };

static volatile sig_atomic_t asked_to_send;
static long word, fetched[REQUESTS];
static char* block;

static void ask_to_send(int signal_number) { asked_to_send = signal_number; }

static void put(void) {
    for (int i = 0; i < REQUESTS; i++) shmem_long_put_nbi(&word, &fetched[i], 1, 0);
}

static void get(void) {
    for (int i = 0; i < REQUESTS; i++) shmem_long_get_nbi(&fetched[i], &word, 1, 0);
}

static void add(void) {
    for (int i = 0; i < REQUESTS; i++) shmem_long_atomic_add(&word, 1, 0);
}

static void fetch_add(void) {
    for (int i = 0; i < REQUESTS; i++) shmem_long_atomic_fetch_add_nbi(&fetched[i], &word, 1, 0);
}

static void big_put(void) {
    for (size_t i = 0; i < 4; i++) shmem_putmem_nbi(block + i * BIG, block, BIG, 0);
}

static void big_get(void) {
    for (size_t i = 0; i < 4; i++) shmem_getmem_nbi(block + i * BIG, block, BIG, 0);
}

int main(int argc, char** argv) {
    static const struct Case kinds[] = {CASE(put),     CASE(get),     CASE(add),   CASE(fetch_add),
                                        CASE(big_put), CASE(big_get), {NULL, NULL}};
    signal(SIGUSR2, ask_to_send);
    init();
    block = shmem_calloc(4, BIG);
    if (me == 1) run_case(kinds, argc, argv); /* connects, and fetches keys */
    shmem_barrier_all();
    say_ready();
    while (!asked_to_send) usleep(10000);
    run_case(kinds, argc, argv);
    usleep(100000);
    return raise(SIGKILL);
}
