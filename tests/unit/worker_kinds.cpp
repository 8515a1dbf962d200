// Leaves work on each kind of worker, with the progress thread stopped, so that only the wait loop can deliver it and
// only teardown's flush asks for its acknowledgement.
#include <shmem.h>

#include "shmem/arguments.h"
#include "shmem/lifecycle/teardown.h"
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

void check_progress(spml::Worker& worker, int pe) {
    long fetched = 0;
    worker.batched.get(pe, &fetched, symmetric_address(&constant, sizeof constant), sizeof constant,
                       spml::Blocking::no);
    CHECK(spml::wait_at_most(10'000'000'000, [&] { return fetched == constant; }));
}

spml::Ticket leave_unfinished(spml::Worker& worker, int pe) {
    worker.batched.atomic(pe, symmetric_address(&arrived, sizeof arrived), {spml::AtomicOp::add, sizeof arrived, 1},
                          nullptr, spml::Blocking::no);
    const std::lock_guard guard(*worker.ucx);
    const spml::Link& link = worker.sender.reserve(pe, 0, 0);
    return link.ticket(link.last_operation);
}

}  // namespace

int main() {
    shmem_init();
    check_pe_count();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    runtime().fabric.stop_thread();
    Call call({"worker_kinds"});
    const std::vector<spml::Worker*> workers = one_of_each_kind(runtime().fabric.transport()->workers());
    for (spml::Worker* worker : workers) check_progress(*worker, next);

    std::vector<spml::Ticket> tickets;
    tickets.reserve(workers.size());
    for (spml::Worker* worker : workers) tickets.push_back(leave_unfinished(*worker, next));
    for (const spml::Ticket& ticket : tickets) CHECK(!ticket.done());
    tear_down(Teardown::at_exit, call);
    for (const spml::Ticket& ticket : tickets) CHECK(ticket.done());
    CHECK(arrived == static_cast<long>(workers.size()));
    puts("done");
}
