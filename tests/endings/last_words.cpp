// Jobs that end early while their PEs have output in buffers. Files go to the current directory.
#include <csignal>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "cases.h"

namespace {

std::ofstream global_stream;
int* volatile nowhere = nullptr;
volatile int zero = 0;

std::string file_name(const char* kind) { return kind + ('.' + std::to_string(me)); }

// Every kind of buffer gets a line. The last PE then does `event`, and of the others only PE 0 is in the library.
void write_everywhere_before(void (*event)()) {
    init();
    global_stream.open(file_name("global"));
    std::ofstream local(file_name("local"));
    const auto allocated = std::make_unique<std::fstream>(file_name("allocated"), std::ios::out);
    std::wofstream wide(file_name("wide"));
    FILE* c_stream = fopen(file_name("c").c_str(), "w");
    CHECK(c_stream != nullptr);
    for (std::ostream* stream : std::initializer_list<std::ostream*>{&global_stream, &local, allocated.get()})
        *stream << "kept\n";
    wide << L"kept\n";
    fputs("kept\n", c_stream);
    printf("PE %d got here\n", me);
    shmem_barrier_all();
    if (me == last) event();
    if (me == 0) wait_forever();
    sleep_forever();
}

// The test reads the line's number from here.
#define MARKED(statement) (fprintf(stderr, "line %d\n", __LINE__), statement)

[[gnu::noinline]] int recurse(const volatile char* outer) {
    const volatile char frame[256] = {outer[0]};  // NOLINT(modernize-avoid-c-arrays)
    return zero != 0 ? 0 : recurse(frame) + frame[1];
}

void null_store() {
    write_everywhere_before([] { MARKED(*nowhere = 1); });
}
void crash_in_libc() {
    write_everywhere_before([] { MARKED(zero = printf("%s.", reinterpret_cast<char*>(nowhere) + 8)); });
}
void crash_in_a_call() {
    write_everywhere_before(
        [] { MARKED((shmem_long_get(reinterpret_cast<long*>(nowhere + 2), &never_set, 1, me), zero = 0)); });
}
void aborts() {
    write_everywhere_before([] { MARKED(abort()); });
}
void overflows_its_stack() {
    write_everywhere_before([] { zero = recurse(""); });
}
void crash_in_a_thread() {
    write_everywhere_before([] { spawn([](void*) -> void* { return MARKED(*nowhere = 1), nullptr; }, nullptr); });
}
void killed() {
    write_everywhere_before([] { raise(SIGKILL); });
}
void hangs() {
    write_everywhere_before([] { fputs("ready\n", stderr); });
}
void mistake() {
    write_everywhere_before([] { shmem_long_p(&never_set, 1, npes); });
}
void exits_with_3() {
    write_everywhere_before([] { exit(3); });
}
void global_exit() {
    write_everywhere_before([] { shmem_global_exit(7); });
}

void all_crash() {
    init();
    printf("PE %d got here\n", me);
    shmem_barrier_all();
    MARKED(*nowhere = 1);
}

void own_handlers() {
    for (const int number : {SIGSEGV, SIGTERM}) signal(number, [](int) { zero = zero + 1; });
    init();
    raise(SIGSEGV);
    raise(SIGTERM);
    CHECK(zero == 2);
    shmem_finalize();
}

// Most of its time goes into writing buffers out, so that is where a signal finds it.
void counts_for_ever() {
    init();
    std::ofstream stream(file_name("local"));
    FILE* c_stream = fopen(file_name("c").c_str(), "w");
    CHECK(c_stream != nullptr);
    fputs("ready\n", stderr);
    for (long number = 0;; number++) {
        stream << number << std::endl;
        fprintf(c_stream, "%ld\n", number);
        fflush(c_stream);
    }
}

}  // namespace

int main(int argc, char** argv) {
    static const std::vector<Case> cases = {
        CASE(null_store),
        CASE(crash_in_libc),
        CASE(crash_in_a_call),
        CASE(aborts),
        CASE(overflows_its_stack),
        CASE(crash_in_a_thread),
        CASE(killed),
        CASE(hangs),
        CASE(mistake),
        CASE(exits_with_3),
        CASE(global_exit),
        CASE(all_crash),
        CASE(own_handlers),
        CASE(counts_for_ever),
        {nullptr, nullptr},
    };
    return run_case(cases.data(), argc, argv);
}
