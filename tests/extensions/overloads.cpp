// The generic names of the extensions, as C++ overloads.
#include <shmemx.h>

#include <complex>
#include <vector>

#include "check.h"

int main() {
    shmem_init();
    check_pe_count();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    static std::complex<double> own(1, 2);
    static std::complex<double> sum;
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    CHECK(shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, &sum, &own, 1, &request) == 0 && shmemx_req_wait(&request) == 0);
    CHECK(sum == std::complex<double>(npes, 2 * npes));

    static long least;
    static double total;
    shmemx_atomic_min(&least, -me, 0);
    CHECK(shmemx_atomic_fetch_add(SHMEM_CTX_DEFAULT, &total, 0.5, 0) < 0.5 * npes);
    shmemx_local_complete();
    shmem_barrier_all();
    CHECK(me > 0 || (least == 1 - npes && total == 0.5 * npes));

    auto* senders = static_cast<int*>(shmem_calloc(npes, sizeof(int)));
    const std::vector<int> source(npes, me);
    std::vector<size_t> counts(npes, 1);
    CHECK(shmemx_exchange(SHMEM_TEAM_WORLD, senders, npes, counts.data(), source.data(), counts.data()) == 0);
    for (int pe = 0; pe < npes; pe++) CHECK(senders[pe] == pe);
    shmem_finalize();
}
