/* Processes that form jobs among themselves. The argument names the case. */
#include <dirent.h>
#include <signal.h>
#include <string.h>

#include "file_allgather.h"
#include "ring.h"

static int process, processes;

static int entries_of(const char* path) {
    DIR* directory = opendir(path);
    int count = 0;
    while (readdir(directory) != NULL) count++;
    closedir(directory);
    return count;
}

/* Every `width`th process, in reverse order. */
static void work_in_column(const char* name, int width) {
    const int column = process % width, npes = (processes - column + width - 1) / width;
    char own_name[32];
    snprintf(own_name, sizeof own_name, "%s-%d-%d", name, width, column);
    join(own_name, npes - 1 - process / width, npes);
    pass_round_ring(1000L * width + 100L * column);
}

static void regroup(void) {
    int descriptors = 0, threads = 0;
    for (int round = 0; round < 2; round++) {
        for (int width = 3; width > 0; width--) {
            work_in_column(round == 0 ? "first" : "again", width);
            shmem_finalize();
        }
        CHECK(round == 0 || (entries_of("/proc/self/fd") == descriptors && entries_of("/proc/self/task") <= threads));
        descriptors = entries_of("/proc/self/fd");
        threads = entries_of("/proc/self/task");
    }
}

/* Only some are in a group between the launcher's two jobs. */
static void between_jobs(void) {
    shmem_init();
    check_pe_count();
    process = shmem_my_pe();
    processes = shmem_n_pes();
    shmem_finalize();
    if (process % 2 == 0) {
        work_in_column("between", 2);
        shmem_init();
        CHECK(shmem_n_pes() == (processes + 1) / 2);
        shmem_finalize();
        shmem_finalize();
    }
    shmem_init();
    check_pe_count();
    pass_round_ring(7);
    shmem_finalize();
    if (process % 2 == 0) work_in_column("last", 2);
}

/* The group of the odd processes must outlive that of the even ones. */
static void one_group_dies(void) {
    work_in_column("dies", 2);
    if (process % 2 == 1) {
        sleep(2);
        pass_round_ring(5);
        return;
    }
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    if (process != 2) puts("before");
    shmem_barrier_all();
    if (process == 2 && fork() == 0) {
        sleep(1);
        _exit(0);
    }
    if (process == 2) raise(SIGKILL);
    for (;;) pause();
}

/* Nothing orders the put before the load. */
static void race_in_second_group(void) {
    static long contested;
    work_in_column("first", 1);
    shmem_finalize();
    work_in_column("second", 2);
    if (process == 0) shmem_long_p(&contested, 1, 0);
    if (process == 2) CHECK(contested <= 1);
    shmem_finalize();
    work_in_column("third", 1);
}

static void linger(void) {
    work_in_column("linger", 1);
    printf("ready %d %d\n", process, (int)getpid());
    fflush(stdout);
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    fputs("buffered ", stdout);
    for (;;) pause();
}

static void one_group_exits(void) {
    work_in_column("exits", 2);
    if (process == 0) shmem_global_exit(0);
    if (process % 2 == 1) sleep(1);
    while (process % 2 == 0) pause();
    pass_round_ring(5);
}

static volatile sig_atomic_t is_asked;
static void note(int number) { is_asked = number; }

/* The first process has no handler, and the second is done long before the others. */
static void save(void) {
    work_in_column("save", 1);
    if (process != 0) signal(SIGTERM, note);
    printf("ready %d %d\n", process, (int)getpid());
    fflush(stdout);
    while (!is_asked) usleep(1000);
    if (process > 1) sleep(2);
    puts("saved");
    exit(3);
}

static int fails(const void* own, void* all, size_t bytes, void* arg) {
    file_allgather(own, all, bytes, arg);
    return 5;
}

static int gives_nothing(const void* own, void* all, size_t bytes, void* arg) {
    (void)own, (void)all, (void)bytes, (void)arg;
    return 0;
}

/* Returns once the sockets are connected, and then this process dies in the middle of init. */
static int is_fatal(const void* own, void* all, size_t bytes, void* arg) {
    file_allgather(own, all, bytes, arg);
    if (bytes == 1) raise(SIGKILL);
    return 0;
}

static void make_mistake(const char* name) {
    const int is_wrong = process == processes - 1;
    struct file_group group = {name, process, processes, 0};
    int pe = process, npes = processes, level = SHMEM_THREAD_SINGLE;
    int (*allgather)(const void*, void*, size_t, void*) = file_allgather;
    if (strcmp(name, "same_pe") == 0 && is_wrong) pe = 0;
    if (strcmp(name, "pe_out_of_range") == 0 && is_wrong) pe = 70;
    if (strcmp(name, "bad_level") == 0 && is_wrong) level = 70;
    if (strcmp(name, "dies_in_init") == 0 && is_wrong) allgather = is_fatal;
    if (strcmp(name, "absent") == 0 && is_wrong) return;
    if (strcmp(name, "no_members") == 0) npes = 0;
    if (strcmp(name, "null") == 0) allgather = NULL;
    if (strcmp(name, "fails") == 0) allgather = fails;
    if (strcmp(name, "gives_nothing") == 0) allgather = gives_nothing;
    if (strcmp(name, "twice") == 0) work_in_column("once", 1);
    shmemx_init_group(pe, npes, allgather, &group, level, NULL);
    shmem_barrier_all();
    puts("returned");
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "between_jobs") == 0) {
        between_jobs();
        return puts("done") < 0;
    }
    process = number_in("PROCESS");
    processes = number_in("PROCESSES");
    CHECK(processes == number_in("EXPECTED_PES"));
    if (strcmp(argv[1], "regroup") == 0) {
        regroup();
    } else if (strcmp(argv[1], "race") == 0) {
        race_in_second_group();
    } else if (strcmp(argv[1], "one_group_dies") == 0) {
        one_group_dies();
    } else if (strcmp(argv[1], "one_group_exits") == 0) {
        one_group_exits();
    } else if (strcmp(argv[1], "save") == 0) {
        save();
    } else if (strcmp(argv[1], "linger") == 0) {
        linger();
    } else {
        make_mistake(argv[1]);
        return 0;
    }
    return puts("done") < 0;
}
