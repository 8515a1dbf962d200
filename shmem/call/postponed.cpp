#include "shmem/call/postponed.h"

#include <pthread.h>

#include <exception>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "common/system/clock.h"
#include "common/threads/spin_lock.h"
#include "shmem/lifecycle/runtime.h"

namespace quietus {
namespace {

struct PostponedCall {
    Site site;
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

// Such a call needs no other PE to take part, and destructors make it on the way to the catch.
bool is_one_sided(std::string_view name, int target) {
    return target >= 0 || name.ends_with("_quiet") || name.ends_with("_fence") || name.ends_with("_lock") ||
           name == "shmemx_poll";
}

}  // namespace

bool must_postpone() {
    if (std::uncaught_exceptions() == 0 && !has_postponed_calls()) return false;
    return !is_catching_up && phase() == Phase::running && this_thread.callback == nullptr;
}

void postpone(std::function<void()> make) {
    runtime().default_context.complete(spml::Switch::never);
    const std::lock_guard guard(postponed_lock);
    if (postponed_calls == nullptr) postponed_calls = new std::vector<PostponedCall>;
    if (reopen_routes == nullptr) reopen_routes = new std::function<void()>(runtime().contexts.suspend_routes());
    postponed_calls->push_back({this_thread.call, std::move(make)});
    unwinding_thread = pthread_self();
    note_postponed_calls(true);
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
        // The exit handler is about to take the last finalize's steps itself.
        if (name == "exit" && call.site.name == std::string_view("shmem_finalize") && runtime().nesting == 1) break;
        this_thread.alias = call.site;
        call.make();
    }
    guard.lock();
    note_postponed_calls(!postponed_calls->empty());
    guard.unlock();
    any_is_catching_up = is_catching_up = false;
    this_thread.alias = alias;
    this_thread.call = site;
}

}  // namespace quietus
