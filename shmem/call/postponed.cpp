#include "shmem/call/postponed.h"

#include <pthread.h>

#include <exception>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "common/system/clock.h"
#include "common/threads/spin_lock.h"
#include "shmem/collectives/algorithms.h"
#include "shmem/lifecycle/exit_handlers.h"
#include "shmem/lifecycle/runtime.h"

namespace quietus {
namespace {

// How long a PE waits for others that are busy elsewhere. Its report of a failure may be this much later.
constexpr uint64_t longest_wait_for_peers = 3 * second;

class BackgroundMeeting final : public spml::Background::Operation {
public:
    explicit BackgroundMeeting(const Signature& signature) : signature_(signature) {
        signature_.form = Form::unwinding;
        runtime().fabric.background().start(queue_, *this);
    }

    bool await_for_a_while() {
        const uint64_t deadline = now() + longest_wait_for_peers;
        const auto is_over = [&] { return test() || runtime().world.unwinding().is_hopeless || now() >= deadline; };
        spml::wait(spml::Switch::never, is_over, [this](spml::Stall& stall) {
            runtime().fabric.background().explain(*this, stall);
            stall.needs_program = false;
        });
        return test();
    }
    void await_to_the_end() {
        Runtime& job = runtime();
        const bool departs = signature_.kind == Collective::farewell;
        if (departs) job.departures.depart();  // so that PEs in another collective stop waiting for this one
        job.world.unwinding().going_on++;
        job.fabric.background().await(*this);
        job.world.unwinding().going_on--;
        if (departs) job.departures.all_have_departed();
    }

private:
    const spml::Condition* begin() override { return nullptr; }
    void run() override {
        Runtime& job = runtime();
        // PEs that are in their last finalize meet again if one says that it will come back.
        if (signature_.kind == Collective::farewell) return void(collectives::any(job.farewell, signature_, true));
        job.world.note_unwinding(true);
        job.world.meet(signature_);
        job.world.note_unwinding(false);
    }

    static inline constinit spml::Background::Queue queue_;
    Signature signature_;
};

struct PostponedCall {
    Site site;
    std::shared_ptr<BackgroundMeeting> meeting;  // if it has entered one
    std::function<void()> make;
};

constinit SpinLock postponed_lock;
constinit std::vector<PostponedCall>* postponed_calls = nullptr;
// The direct path would let the operations that follow the catch pass by without catching up.
constinit std::function<void()>* reopen_routes = nullptr;
constinit std::atomic<pthread_t> unwinding_thread{};
// A destructor's barrier makes the postponed calls while the exception is still on its way.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_catching_up = false;
// Meanwhile, another thread's collective must not overtake them.
constinit std::atomic<bool> any_is_catching_up{false};
// A postponed call has not entered its meeting, so no later one may.
constinit std::atomic<bool> any_is_unstarted{false};

// Such a call needs no other PE to take part, and destructors make it on the way to the catch.
bool is_one_sided(std::string_view name, int target) {
    return target >= 0 || name.ends_with("_quiet") || name.ends_with("_fence") || name.ends_with("_lock") ||
           name == "shmemx_poll";
}

void add_postponed(std::shared_ptr<BackgroundMeeting> meeting, std::function<void()> make) {
    const std::lock_guard guard(postponed_lock);
    if (postponed_calls == nullptr) postponed_calls = new std::vector<PostponedCall>;
    if (reopen_routes == nullptr) reopen_routes = new std::function<void()>(runtime().contexts.suspend_routes());
    if (meeting == nullptr) any_is_unstarted = true;
    postponed_calls->push_back({this_thread.call, std::move(meeting), std::move(make)});
    unwinding_thread = pthread_self();
    note_postponed_calls(true);
}

bool peers_have_come() {
    const std::lock_guard guard(postponed_lock);
    return !any_is_unstarted && !postponed_calls->empty() && postponed_calls->back().meeting->test();
}

}  // namespace

bool must_postpone() {
    if (has_postponed_calls() && peers_have_come()) catch_up_before(Call::synchronizes, -1);
    if (std::uncaught_exceptions() == 0 && !exits_with_failure() && !has_postponed_calls()) return false;
    return !is_catching_up && phase() == Phase::running && this_thread.callback == nullptr;
}

void postpone(std::function<void()> make) {
    runtime().default_context.complete(spml::Switch::never);
    add_postponed(nullptr, std::move(make));
}

void meet_or_postpone(const Signature& signature, const std::function<void()>& rest) {
    if (any_is_unstarted) return postpone([=] { runtime().world.meet(signature), rest(); });
    runtime().default_context.complete(spml::Switch::never);
    auto meeting = std::make_shared<BackgroundMeeting>(signature);
    if (!has_postponed_calls() && meeting->await_for_a_while()) return rest();
    add_postponed(std::move(meeting), rest);
}

bool finalize_or_postpone(std::function<void()> make) {
    Runtime& job = runtime();
    if (!any_is_unstarted && job.nesting > 1) {
        job.nesting--;
        return meet_or_postpone({Collective::barrier}, [] { runtime().nonblocking.complete_all(); }), true;
    }
    // Remote calls that the exception has left unrun would end the job in finalize.
    if (!any_is_unstarted && job.remote_calls == nullptr) {
        meet_or_postpone({Collective::farewell}, [] {});
        if (!has_postponed_calls()) return false;
    }
    return postpone(std::move(make)), true;
}

void catch_up_before(Call::Kind kind, int target) {
    const Site site = this_thread.call;
    const std::string_view name = site.name;
    if (kind == Call::query || kind == Call::releases || kind == Call::annotation) return;
    if (name == "shmem_global_exit" || phase() != Phase::running || this_thread.callback != nullptr) return;
    const bool has_caught = pthread_equal(unwinding_thread, pthread_self()) != 0 && std::uncaught_exceptions() == 0;
    if (is_catching_up || (!has_caught && is_one_sided(name, target))) return;
    while (any_is_catching_up.exchange(true)) {
        sleep_for(100 * microsecond);
        if (phase() != Phase::running) return;
    }

    std::unique_lock guard(postponed_lock);
    const std::vector<PostponedCall> calls = std::exchange(*postponed_calls, {});
    if (reopen_routes != nullptr && spml::direct_path.world.pes != 0) (*reopen_routes)();
    delete std::exchange(reopen_routes, nullptr);
    guard.unlock();
    const Site alias = this_thread.alias;
    is_catching_up = true;
    for (const PostponedCall& call : calls) {
        if (phase() != Phase::running) break;  // nothing is left to release after a finalize
        // The exit handler is about to take the last finalize's steps itself.
        const bool is_finalize = call.meeting == nullptr && call.site.name == std::string_view("shmem_finalize");
        if (name == "exit" && is_finalize && runtime().nesting == 1) break;
        this_thread.alias = call.site;
        if (call.meeting != nullptr) call.meeting->await_to_the_end();
        call.make();
    }
    guard.lock();
    if (postponed_calls->empty()) any_is_unstarted = false;
    note_postponed_calls(!postponed_calls->empty());
    guard.unlock();
    any_is_catching_up = is_catching_up = false;
    this_thread.alias = alias;
    this_thread.call = site;
}

}  // namespace quietus
