#include "spml/channel/worker.h"

#include <mutex>

#include "common/ending/ending.h"

namespace quietus::spml {

std::unique_ptr<Worker> Worker::create(const WorkerResources& resources, uint8_t number, std::string& error) {
    std::unique_ptr<UcxWorker> made = UcxWorker::create(resources.ucx, resources.ticker, error);
    return made != nullptr ? std::make_unique<Worker>(std::move(made), resources, number) : nullptr;
}

Worker::Worker(std::unique_ptr<UcxWorker> made, const WorkerResources& resources, uint8_t number)
    : ucx(std::move(made)),
      sender(*ucx, number, resources.job_size, resources.relays),
      native(*ucx),
      router(*ucx, sender, native, resources.choice) {}

void Worker::tick() {
    sender.tick();
    native.for_each_unfinished([this](int pe) { native.flush(pe, nullptr); });
}

bool Worker::progress() {
    const bool progressed = ucx->progress();
    return (router.holds_any() && !job_has_failed() && router.release_held()) || progressed;
}

void Worker::complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen) {
    if (!has_unfinished_work()) return;
    Request done;
    ucx->lock();
    router.complete(scope, chosen, &done);
    ucx->unlock();
    done.await();
}

// Later puts go to a new request, so that another thread's stream cannot keep this one waiting.
void Worker::await_sources() {
    const std::lock_guard guard(*ucx);
    if (lent_sources->test()) return;
    Request done;
    LentSources* earlier = std::exchange(lent_sources, std::make_unique<LentSources>()).release();
    (earlier->waiter = &done)->add_part(earlier->pe());
    delete_when_done(earlier, lent_sources.get());
    ucx->await(done);
}

}  // namespace quietus::spml
