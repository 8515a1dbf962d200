// After shmemx_local_complete, a source may be overwritten. With the argument "stopped", the target cannot answer.
#include <shmemx.h>
#include <signal.h>

#include "../api/support.h"

enum { PUTS = 6, LARGEST = 3 << 20 };

static void reuse_source(shmem_ctx_t ctx, char* dest, char* source, size_t bytes) {
    static uint64_t signals;
    for (int i = 0; i < PUTS; i++) {
        fill_pattern(source, bytes, bytes + i + me);
        if (i % 2 == 0) {
            shmem_ctx_putmem_nbi(ctx, dest + i * bytes, source, bytes, right);
        } else {
            shmem_ctx_putmem_signal_nbi(ctx, dest + i * bytes, source, bytes, &signals, 1, SHMEM_SIGNAL_ADD, right);
        }
        if (ctx == SHMEM_CTX_DEFAULT) {
            shmemx_local_complete();
        } else {
            shmemx_ctx_local_complete(ctx);
        }
        memset(source, 0, bytes);
    }
    shmem_ctx_quiet(ctx);
    shmem_sync_all();
    for (int i = 0; i < PUTS; i++) CHECK(has_pattern(dest + i * bytes, bytes, bytes + i + left));
    shmem_sync_all();
}

static int is_stopped(int pid) {
    char name[64], line[512] = "";
    snprintf(name, sizeof name, "/proc/%d/stat", pid);
    FILE* file = fopen(name, "r");
    CHECK(file && fgets(line, sizeof line, file));
    fclose(file);
    return strstr(line, ") T ") != NULL;
}

// A round trip would never end.
static void with_a_stopped_target(char* dest, char* source) {
    static int pid;
    const size_t sizes[] = {8, 4 * KIB, 20 * KIB};
    pid = getpid();
    shmem_barrier_all();
    if (me == 0) {
        const int target = shmem_int_g(&pid, 1);
        shmem_putmem(dest, source, 20 * KIB, 1);  // whatever the first put sets up is now there
        shmem_quiet();
        CHECK(kill(target, SIGSTOP) == 0);
        while (!is_stopped(target)) usleep(1000);
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            fill_pattern(source, sizes[i], i);
            shmem_putmem_nbi(dest + i * MIB, source, sizes[i], 1);
            shmemx_local_complete();
        }
        memset(source, 0, MIB);
        CHECK(kill(target, SIGCONT) == 0);
    }
    shmem_barrier_all();
    for (size_t i = 0; i < LENGTH(sizes); i++) CHECK(me != 1 || has_pattern(dest + i * MIB, sizes[i], i));
}

int main(int argc, char** argv) {
    shmem_init();
    find_neighbours();
    char* dest = symmetric_zeros((size_t)PUTS * LARGEST);
    char* source = calloc(1, LARGEST);
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    shmemx_ctx_local_complete(ctx);
    CHECK(source && shmem_ctx_create(0, &ctx) == 0);
    if (argc > 1 && strcmp(argv[1], "stopped") == 0) {
        with_a_stopped_target(dest, source);
    } else {
        for (size_t bytes = LARGEST; bytes > 0; bytes /= 7) {
            reuse_source(SHMEM_CTX_DEFAULT, dest, source, bytes);
            reuse_source(ctx, dest, source, bytes);
        }
    }
    free(source);
    shmem_finalize();
    return 0;
}
