/* Linked into executables after the program's own objects and before libc. */

void quietus_startup(void* data_end, void* bss_end);

/* In a static link, what precedes these is the program's and what follows is the libraries'. They are aligned for the
 * largest page of the processor, which also aligns the start of their sections. */
#if defined(__x86_64__)
#define LARGEST_PAGE 4096
#else
#define LARGEST_PAGE 65536
#endif
static char data_end __attribute__((aligned(LARGEST_PAGE), section(".data"))) = 1;
static char bss_end __attribute__((aligned(LARGEST_PAGE)));

/* Code reaches only 2 GiB by a relative address, and with -mcmodel=large more data than that may lie before a mark. */
static char* const volatile marks[] = {&data_end, &bss_end};

/* Ahead of the program's constructors, so that the exit handler runs after its destructors. */
__attribute__((constructor(101))) static void start_up(void) { quietus_startup(marks[0], marks[1]); }
