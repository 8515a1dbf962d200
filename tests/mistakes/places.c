/* A mistake in a program, or in a library of it, whose handling of SIGCHLD the argument picks. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "check.h"

void put_to_nobody(long* word);

#ifndef WITHOUT_MISTAKE
void put_to_nobody(long* word) {
    shmem_long_p(word, 1, 77); /* the mistake */
    puts("the job went on");
}
#endif

#ifndef WITHOUT_MAIN
static void reap_every_child(int signal_number) {
    const int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
    errno = saved;
    (void)signal_number;
}

int main(int argc, char** argv) {
    static long word;
    const struct sigaction reap = {.sa_handler = reap_every_child};
    if (argc > 1 && strcmp(argv[1], "reap") == 0) sigaction(SIGCHLD, &reap, NULL);
    if (argc > 1 && strcmp(argv[1], "ignore") == 0) signal(SIGCHLD, SIG_IGN);
    shmem_init();
    check_pe_count();
    CHECK(chdir("/") == 0);
    if (shmem_my_pe() == 1) put_to_nobody(&word); /* its caller */
    shmem_finalize();
    return 0;
}
#endif
