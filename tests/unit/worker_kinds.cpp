// Leaves work on each kind of worker, with the progress thread stopped, so that only the wait loop can deliver it and
// only teardown's flush asks for its acknowledgement.
#include <shmem.h>

#include "shmem/call/arguments.h"
#include "shmem/lifecycle/teardown.h"
#include "spml/channel/ucx_path.h"
#include "tests/programs/check.h"

namespace {

using namespace quietus;

long arrived;
long constant = 42;

std::vector<spml::Worker*> one_of_each_kind(spml::WorkerPool& pool) {
    spml::Worker& live = pool.acquire();
    spml::Worker& idle = pool.acquire();
    pool.release(idle);
    std::vector<spml::Worker*> workers = {&pool.first(), &live, &idle, &pool.internal()};
    CHECK(pool.all().size() == workers.size());
    return workers;
}

template <class Record>
void append(spml::Worker& worker, int pe, const Record& record) {
    const std::lock_guard guard(*worker.ucx);
    worker.sender.issue(pe, record, nullptr, spml::MayWait::yes);
}

void check_progress(spml::Worker& worker, int pe) {
    long fetched = 0;
    append(worker, pe, spml::GetRecord{&fetched, symmetric_address(&constant, sizeof constant), sizeof constant});
    CHECK(spml::wait_at_most(10'000'000'000, [&] { return fetched == constant; }));
}

void leave_unfinished(spml::Worker& worker, int pe) {
    const spml::Atomic increment{spml::AtomicOp::add, sizeof arrived, 1};
    append(worker, pe, spml::AtomicRecord{symmetric_address(&arrived, sizeof arrived), increment, nullptr});
}

}  // namespace

int main() {
    shmem_init();
    check_pe_count();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    runtime().fabric.stop_thread();
    Call call({"worker_kinds"});
    const std::vector<spml::Worker*> workers = one_of_each_kind(runtime().fabric.ucx_path().workers());
    for (spml::Worker* worker : workers) check_progress(*worker, next);

    for (spml::Worker* worker : workers) leave_unfinished(*worker, next);
    for (spml::Worker* worker : workers) CHECK(worker->sender.last_unfinished(next) != 0);
    tear_down(Teardown::at_exit, call);
    for (spml::Worker* worker : workers) CHECK(worker->sender.last_unfinished(next) == 0);
    CHECK(arrived == static_cast<long>(workers.size()));
    puts("done");
}
