#include "spml/channel/worker_pool.h"

#include <unistd.h>

#include <algorithm>

#include "common/ending/failure.h"
#include "common/system/clock.h"
#include "spml/ucx/context.h"
#include "spml/ucx/errors.h"

namespace quietus::spml {

WorkerPool::WorkerPool(const WorkerResources& resources, int max_for_contexts)
    : resources_(resources), max_for_contexts_(max_for_contexts) {
    std::string error;
    workers_[0] = Worker::create(resources, 0, error);
    if (workers_[0] == nullptr && gettid() != getpid() && access("/proc/net/route", F_OK) != 0)
        fail("UCX cannot start after the main thread has ended; call init before `pthread_exit` in `main`");
    if (workers_[0] == nullptr)
        fail("UCX cannot make a worker: %s; check `ulimit -n`, `ulimit -v` and `ulimit -d`", error.c_str());
    count_ = 1;
    engine.add(first());
}

// Null when UCX cannot, or when teardown has begun to go through the list.
Worker* WorkerPool::add() {
    if (gate_is_closed() || !resources_.ucx.has_room_for_worker()) return nullptr;
    const size_t number = count_;
    const ExpectedErrors expected(ExpectedErrors::Kind::all_but_limits);  // on a cut link, for one
    std::string error;
    workers_[number] = Worker::create(resources_, number, error);
    if (workers_[number] == nullptr) return nullptr;
    count_.store(number + 1, std::memory_order_release);
    engine.add(*workers_[number]);
    return workers_[number].get();
}

Worker& WorkerPool::internal() {
    const std::lock_guard guard(mutex_);
    if (internal_ == nullptr) internal_ = add();
    if (internal_ == nullptr) internal_ = &first();  // or every message would try again
    return *internal_;
}

Worker& WorkerPool::acquire() {
    const std::lock_guard guard(mutex_);
    Worker* chosen = nullptr;
    int made = 0;
    for (const auto& worker : all().subspan(1)) {
        if (worker.get() == internal_) continue;
        made++;
        if (chosen == nullptr || worker->contexts < chosen->contexts) chosen = worker.get();
    }
    if ((chosen == nullptr || chosen->contexts > 0) && made < max_for_contexts_) {
        if (Worker* added = add()) chosen = added;
    }
    if (chosen == nullptr) chosen = &first();
    chosen->contexts++;
    return *chosen;
}

void WorkerPool::release(Worker& worker) {
    const std::lock_guard guard(mutex_);
    worker.contexts--;
}

bool WorkerPool::is_settled() {
    return std::all_of(all().begin(), all().end(), [](const auto& worker) {
        // The progress thread may have it for a moment, which is no sign of a transfer.
        if (!sleep_until([&] { return worker->ucx->try_lock(); }, 50 * millisecond)) return false;
        const bool settled = worker->ucx->handle() == nullptr ||
                             !worker->router.complete(BatchSender::Scope::messages_too, every_pe, nullptr);
        worker->ucx->unlock();
        return settled;
    });
}

void WorkerPool::flush() {
    // A thread that was making a worker has listed it by now.
    mutex_.lock();
    mutex_.unlock();
    for (const auto& worker : all()) {
        // One that was inside an operation has finished or been parked once the lock is free.
        worker->ucx->lock();
        worker->ucx->unlock();
        worker->complete(BatchSender::Scope::messages_too, every_pe, Switch::never);
    }
}

bool WorkerPool::close_endpoints(uint64_t limit) {
    for (const auto& worker : all()) {
        const std::lock_guard guard(*worker->ucx);
        worker->native.release_keys();
        worker->ucx->close_endpoints();
    }
    return wait_at_most(limit, [] { return !UcxWorker::any_has_operations(); });
}

void WorkerPool::destroy() {
    for (const auto& worker : all()) {
        const std::lock_guard guard(*worker->ucx);
        worker->ucx->destroy();
    }
}

}  // namespace quietus::spml
