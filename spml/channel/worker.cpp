#include "spml/channel/worker.h"

#include <mutex>

#include "common/ending/ending.h"
#include "common/threads/backoff.h"

namespace quietus::spml {

std::unique_ptr<Worker> Worker::create(const WorkerResources& resources, uint8_t number, std::string& error) {
    std::unique_ptr<UcxWorker> made = UcxWorker::create(resources.ucx, error);
    return made != nullptr ? std::make_unique<Worker>(std::move(made), resources, number) : nullptr;
}

Worker::Worker(std::unique_ptr<UcxWorker> made, const WorkerResources& resources, uint8_t number)
    : ucx(std::move(made)),
      sender(*ucx, deadline, number, resources.job_size, resources.relays),
      native(*ucx),
      router(*ucx, sender, native, resources.choice),
      receives_(number == 0) {}

bool Worker::poll() {
    constexpr unsigned polls_between_rounds = 256;
    const unsigned polls = polls_.load(std::memory_order_relaxed) + 1;
    polls_.store(polls, std::memory_order_relaxed);
    const bool is_round = polls % polls_between_rounds == 0;
    if (owes_flush_.load(std::memory_order_relaxed)) flush();
    if (!(receives_ || is_round || gate_is_closed() || has_unfinished_work())) return false;
    const std::unique_lock guard(*ucx, std::try_to_lock);
    if (!guard) return false;
    if (is_round) ask_for_acknowledgements();
    return progress();
}

bool Worker::flush() {
    router.end_runs();
    if (owes_flush_.load(std::memory_order_relaxed)) owes_flush_ = false;
    if (!sender.has_open_batches()) return false;
    const std::unique_lock guard(*ucx, std::try_to_lock);
    if (!guard && !this_thread.closes_gate) owes_flush_ = true;
    return guard && ucx->handle() != nullptr && sender.send_open_batches();
}

Source::Sleep Worker::prepare_to_sleep() {
    constexpr int most_turns = 256;
    const std::unique_lock guard(*ucx, std::try_to_lock);
    if (!guard) return Sleep::briefly;
    ask_for_acknowledgements();
    // A worker that is waiting for room to send cannot be armed, however often it is asked.
    for (int turn = 0, refusals = 0; turn < most_turns && refusals < 2; turn++) {
        if (progress()) {
            wake_sleepers();
        } else if (ucx->arm()) {
            return has_unfinished_work() ? Sleep::until_next_look : Sleep::until_woken;
        } else {
            refusals++;
        }
    }
    return Sleep::briefly;
}

void Worker::ask_for_acknowledgements() {
    if (!has_unfinished_work() || ucx->handle() == nullptr || job_has_failed()) return;
    const uint64_t time = now();
    if (time - asked_at_ < Deadline::longest / 2) return;
    asked_at_ = time;
    sender.ask_quiet_links(time - Deadline::longest / 2);
    native.for_each_unfinished([this](int pe) { native.flush(pe, nullptr); });
}

bool Worker::progress() {
    const bool progressed = ucx->progress();
    return (router.holds_any() && !job_has_failed() && router.release_held()) || progressed;
}

void Worker::complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen, Switch others) {
    if (!has_unfinished_work()) return;
    Request done;
    ucx->lock();
    router.complete(scope, chosen, &done);
    ucx->unlock();
    done.await(others);
}

// Later puts go to a new request, so that another thread's puts cannot keep this one waiting.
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
