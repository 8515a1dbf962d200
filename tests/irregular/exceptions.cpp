// Exceptions that leave the C++ form of shmemx_forall, and shmemx_forall_break.
#include <shmemx.h>

#include "check.h"

namespace {

long never;

void let_others_run() { CHECK(shmem_long_test(&never, SHMEM_CMP_EQ, 1) == 0); }

// What the loop throws. Only an exception ends it.
template <class Body>
size_t thrown_by(Body body) {
    try {
        shmemx_forall(SIZE_MAX, body);
    } catch (size_t thrown) {
        return thrown;
    }
    return CHECK(false), 0;
}

void none_starts_and_all_end(int peer) {
    size_t started = 0, ended = 0, started_at_first = 0, first = 0;
    const size_t thrown = thrown_by([&](size_t i) {
        started++;
        CHECK(shmem_long_g(&never, peer) == 0);
        let_others_run();
        ended++;
        if (i < 20) return;
        if (started_at_first == 0) started_at_first = started, first = i;
        throw i;
    });
    CHECK(thrown == first && started == started_at_first && ended == started && started > 20);
}

// Each inner loop stops alone, while others are suspended in theirs.
void nested_loops() {
    size_t caught = 0;
    shmemx_forall(30, [&](size_t outer) {
        CHECK(thrown_by([&](size_t i) { let_others_run(), i == outer * 7 % 11 ? throw i : void(); }) == outer * 7 % 11);
        caught++;
    });
    CHECK(caught == 30);

    size_t inner_steps = 0, started = 0;
    thrown_by([&](size_t outer) {
        if (outer == 3) throw outer;
        started++;
        shmemx_forall(10, [&](size_t) { let_others_run(), inner_steps++; });
    });
    CHECK(inner_steps == 10 * started);
}

}  // namespace

int main() {
    shmem_init();
    check_pe_count();
    CHECK(thrown_by([](size_t i) { i == 5 ? throw i : void(); }) == 5);
    none_starts_and_all_end((shmem_my_pe() + 1) % shmem_n_pes());
    nested_loops();

    size_t steps = 0;
    const auto step = [](size_t, void* count) { ++*static_cast<size_t*>(count) == 3 ? shmemx_forall_break() : void(); };
    shmemx_forall(SIZE_MAX, step, &steps);
    CHECK(steps == 3);
    shmem_finalize();
}
