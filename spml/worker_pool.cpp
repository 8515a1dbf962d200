#include "spml/worker_pool.h"

#include <algorithm>

#include "common/failure.h"

namespace quietus::spml {

WorkerPool::WorkerPool(Network& network, int job_size, int max_for_contexts)
    : network_(network), job_size_(job_size), max_for_contexts_(max_for_contexts) {
    ucs_status_t status = UCS_OK;
    workers_[0] = Worker::create(network, 0, job_size, status);
    if (status != UCS_OK)
        fail("UCX cannot make a worker: %s; check `ulimit -n` and `ulimit -v`", ucs_status_string(status));
    count_ = 1;
}

// Null when UCX cannot, or when teardown has begun to go through the list.
Worker* WorkerPool::add() {
    if (gate_is_closed()) return nullptr;
    const size_t number = count_;
    ucs_status_t status = UCS_OK;
    workers_[number] = Worker::create(network_, number, job_size_, status);
    if (status != UCS_OK) return nullptr;
    count_.store(number + 1, std::memory_order_release);
    return workers_[number].get();
}

Worker& WorkerPool::internal() {
    const std::lock_guard guard(mutex_);
    if (internal_ == nullptr) internal_ = add();
    return internal_ != nullptr ? *internal_ : first();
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

void WorkerPool::send_open_batches() {
    for (const auto& worker : all()) {
        if (!worker->sender.has_open_batches() || !worker->ucx->try_lock()) continue;
        if (worker->ucx->handle() != nullptr) worker->sender.send_open_batches();
        worker->ucx->unlock();
    }
}

void WorkerPool::stand_in_for_tick() {
    const uint64_t start = now();
    // The timer is closed only once the first worker is gone.
    const std::unique_lock keeps_timer(*first().ucx, std::try_to_lock);
    if (!keeps_timer || first().ucx->handle() == nullptr) return;
    first().tick();
    for (const auto& worker : all().subspan(1)) {
        const std::unique_lock guard(*worker->ucx, std::try_to_lock);
        if (!guard) return;
        worker->tick();
    }
    // Costly ticks are left to the progress thread, which spaces them out.
    if (now() - start > TickTimer::tick / TickTimer::most_ticking_share) return network_.timer.allow_stand_in(false);
    network_.timer.put_off();
}

bool WorkerPool::poll() {
    polls_.store(polls() + 1, std::memory_order_relaxed);
    if (polls() % polls_between_clock_reads == 0 && network_.timer.wants_stand_in()) stand_in_for_tick();
    const bool ending = gate_is_closed();
    bool progressed = false;
    for (const auto& worker : all()) {
        const bool needed = worker.get() == &first() || ending || worker->has_unfinished_work();
        if (!needed || !worker->ucx->try_lock()) continue;
        progressed |= worker->ucx->progress();
        worker->ucx->unlock();
    }
    return progressed;
}

bool WorkerPool::is_settled() {
    return std::all_of(all().begin(), all().end(), [](const auto& worker) {
        if (!worker->ucx->try_lock()) return false;
        const bool settled = worker->ucx->handle() == nullptr ||
                             worker->start_completing(BatchSender::Scope::messages_too, every_pe).empty();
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
        worker->complete(BatchSender::Scope::messages_too, every_pe);
    }
}

bool WorkerPool::close_endpoints(uint64_t limit) {
    for (const auto& worker : all()) {
        const std::lock_guard guard(*worker->ucx);
        worker->native.release_keys();
        worker->ucx->close_endpoints();
    }
    return wait_at_most(limit, [this] {
        return std::none_of(all().begin(), all().end(), [](const auto& worker) {
            const std::lock_guard guard(*worker->ucx);
            return worker->ucx->has_requests();
        });
    });
}

void WorkerPool::destroy() {
    for (const auto& worker : all()) {
        const std::lock_guard guard(*worker->ucx);
        worker->ucx->destroy();
    }
}

}  // namespace quietus::spml
