#include "spml/worker.h"

namespace quietus::spml {

std::unique_ptr<Worker> Worker::create(Network& network, uint8_t number, int job_size, ucs_status_t& status) {
    auto made = std::make_unique<UcxWorker>(network, status);
    return status == UCS_OK ? std::make_unique<Worker>(std::move(made), number, job_size) : nullptr;
}

Worker::Worker(std::unique_ptr<UcxWorker> made, uint8_t number, int job_size)
    : ucx(std::move(made)), sender(*ucx, number, job_size), batched(*ucx, sender), native(*ucx, sender) {}

std::vector<Ticket> Worker::start_completing(BatchSender::Scope scope, FunctionRef<bool(int)> chosen) {
    std::vector<Ticket> tickets;
    sender.start_completing(scope, chosen, tickets);
    native.start_completing(chosen, tickets);
    return tickets;
}

void Worker::tick() {
    std::vector<Ticket> unwanted;
    sender.tick();
    native.start_completing(every_pe, unwanted);
}

void Worker::complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen) {
    if (!has_unfinished_work()) return;
    ucx->lock();
    const std::vector<Ticket> tickets = start_completing(scope, chosen);
    ucx->unlock();
    for (const Ticket& ticket : tickets) {
        if (!ticket.done()) ticket.await();
    }
}

}  // namespace quietus::spml
