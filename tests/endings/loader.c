/* loader PLUGIN FUNCTION...: a threaded program that knows nothing of OpenSHMEM. For each FUNCTION it opens the plugin,
 * calls the function and closes the plugin again. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_long ticks;
static atomic_int stop;
static long symmetric;

/* Writes to a global all the time, so that a write lost while the library starts shows. */
static void* tick(void* own_count) {
    for (long* count = own_count; !stop; ++*count) {
        if (++ticks % 4096 == 0) usleep(1);
    }
    return NULL;
}

int main(int argc, char** argv) {
    long own_count = 0;
    pthread_t ticker = 0;
    if (pthread_create(&ticker, NULL, tick, &own_count) != 0) return 2;
    for (int i = 2; i < argc; i++) {
        void (*function)(long*) = NULL;
        void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        if (plugin) *(void**)&function = dlsym(plugin, argv[i]);
        if (!function) return fprintf(stderr, "%s\n", dlerror()), 2;
        function(&symmetric);
        if (dlclose(plugin) != 0) return 2;
        usleep(50000); /* the library's threads must outlive the plugin */
    }
    stop = 1;
    pthread_join(ticker, NULL);
    if (ticks != own_count) return fprintf(stderr, "lost %ld writes to a global\n", own_count - ticks), 2;
    return 0;
}
