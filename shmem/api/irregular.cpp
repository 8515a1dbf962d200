// The extensions for irregular programs: loops whose iterations wait side by side, and remote calls.
#include <climits>

#include "shmem/api/collective_call.h"
#include "shmem/call/binding.h"
#include "shmem/call/postponed.h"
#include "shmem/lifecycle/exit_handlers.h"
#include "spml/iterations.h"
#include "spml/remote_calls.h"

using namespace quietus;

[[gnu::tls_model("initial-exec")]] __thread quietus_outbox_table quietus_outboxes;

namespace {

static_assert(SHMEMX_CALL_MAX_BYTES == spml::largest_call);
static_assert(sizeof(quietus_outbox) == sizeof(spml::OpenRun) &&
              offsetof(quietus_outbox, limit_) == offsetof(spml::OpenRun, limit) &&
              offsetof(quietus_outbox, kind_) == offsetof(spml::OpenRun, kind));

size_t* begin_loop(size_t count, spml::Iterations::Body body, void* argument) {
    return spml::Iterations::of_this_thread().begin(count, body, argument, runtime().settings.forall_stack_size);
}

// A loop inside an iteration or a handler, which runs in place. Each of a thread's tasks may be in some, so they do not
// end in the order in which they began.
class NestedLoop {
public:
    // Inlined, GCC would take the entry in the list for a dangling pointer.
    [[gnu::noinline]] NestedLoop() {
        if (older_ != nullptr) older_->newer_ = this;
    }
    ~NestedLoop() {
        (newer_ != nullptr ? newer_->older_ : newest_) = older_;
        if (older_ != nullptr) older_->newer_ = newer_;
    }
    NestedLoop(const NestedLoop&) = delete;
    NestedLoop& operator=(const NestedLoop&) = delete;

    // The caller's innermost one, or null.
    static NestedLoop* current() {
        NestedLoop* loop = newest_;
        while (loop != nullptr && (loop->task_ != this_thread.task || loop->callback_ != this_thread.callback))
            loop = loop->older_;
        return loop;
    }

    void run(size_t count, spml::Iterations::Body body, void* argument) const noexcept {
        const Site call = std::exchange(this_thread.call, {});
        for (size_t i = 0; i < count && !is_stopped_; i++) body(i, argument);
        this_thread.call = call;
    }
    void stop() { is_stopped_ = true; }

private:
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local NestedLoop* newest_ = nullptr;

    NestedLoop* older_ = std::exchange(newest_, this);
    NestedLoop* newer_ = nullptr;
    const spml::Task* task_ = this_thread.task;
    const char* callback_ = this_thread.callback;
    bool is_stopped_ = false;
};

// Only collectives make it, so no two threads do.
spml::RemoteCalls& remote_calls() {
    Runtime& job = runtime();
    if (job.remote_calls == nullptr) {
        job.remote_calls = new spml::RemoteCalls(job.fabric);
        auto* open_runs = reinterpret_cast<quietus_outbox*>(spml::Outboxes::open_runs());
        quietus_outboxes = {open_runs, open_runs != nullptr ? spml::direct_path.world.pes : 0};
    }
    return *job.remote_calls;
}

const spml::RemoteCalls::Handler& known_handler(shmemx_handler_t handler) {
    const spml::RemoteCalls* calls = runtime().remote_calls;
    const spml::RemoteCalls::Handler* found = calls != nullptr ? calls->find(handler) : nullptr;
    if (found == nullptr)
        fail("the handler %d is unknown; pass what shmemx_register has returned since the last init", handler);
    return *found;
}

[[gnu::noinline]] void checked_call(shmemx_handler_t handler, const void* data, size_t bytes, int pe, Site site) {
    const TargetedCall call(site, SHMEM_CTX_DEFAULT, pe, bytes, data);
    if (const size_t item = known_handler(handler).item_bytes; item != 0 && bytes != item)
        fail("the handler %d takes items of %zu bytes, not %zu; send one item with each call", handler, item, bytes);
    if (bytes > spml::largest_call)
        fail("a call carries at most %zu bytes, not %zu; send the data with a put", spml::largest_call, bytes);
    check_local_buffer(data, bytes);
    remote_calls().call(handler, data, bytes, call.pe(), [] { return !runtime().held_locks.is_empty(); });
}

shmemx_handler_t register_handler(const spml::RemoteCalls::Handler& handler, bool takes_items, Site site) {
    const Call call(site, Call::synchronizes);
    require_other_pes(call);
    Group& world = group_of(SHMEM_TEAM_WORLD);
    if (handler.function == nullptr) fail("the handler is NULL; pass a function");
    if (takes_items && (handler.item_bytes == 0 || handler.item_bytes > spml::largest_call))
        fail("an item has from 1 to %zu bytes, not %zu", spml::largest_call, handler.item_bytes);
    const int number = remote_calls().add_handler(handler);
    world.meet(
        {.kind = takes_items ? Collective::register_items : Collective::register_handler, .bytes = handler.item_bytes});
    return number;
}

void drain(const Signature& signature) {
    Group& world = group_of(SHMEM_TEAM_WORLD);
    remote_calls().drain([&](const spml::CallCounts& own, spml::CallCounts& total) -> spml::Background::Operation& {
        runtime().default_context.complete(spml::Switch::never);
        const Reduction sum{fold_for<uint64_t, ReduceOp::sum>(), sizeof own / sizeof(uint64_t), sizeof own};
        return runtime().nonblocking.start_for_drain(world, {signature, &total, &own, sum});
    });
}

// Postponing it drops calls, since the handler's data is about to go. So only an exception that leaves the handler's
// own scope does that, and not one that has been caught.
void unregister(shmemx_handler_t handler, Site site) {
    const Call call(site, Call::releases);
    if (!call) return;
    if ((std::uncaught_exceptions() > known_handler(handler).exceptions || exits_with_failure()) && must_postpone()) {
        remote_calls().mute_handler(handler);
        // The race checker, which lends its name to a call, follows a drain with a sync, and will not see this one.
        const bool owes_sync = this_thread.alias.name != nullptr && !Binding::is_current();
        return postpone([=] {
            unregister(handler, site);
            if (owes_sync) runtime().world.meet({Collective::sync});
        });
    }
    if (has_postponed_calls()) catch_up_before(Call::synchronizes, -1);
    if (phase() != Phase::running) return;  // one of those was a finalize
    drain({.kind = Collective::unregister, .root = handler});
    remote_calls().remove_handler(handler);
}

}  // namespace

ROUTINE(void, shmemx_forall, size_t n, void (*body)(size_t, void*), void* arg) {
    const Call call(HERE);
    if (n == 0) return;
    if (body == nullptr) fail("the body is NULL; pass a function");
    if (this_thread.callback != nullptr) {
        NestedLoop loop;
        return loop.run(n, body, arg);
    }
    begin_loop(n, body, arg);
    spml::Iterations::running()->finish();
}

ROUTINE(void, shmemx_forall_break, void) {
    const Call call(HERE, Call::query);
    if (NestedLoop* nested = NestedLoop::current()) return nested->stop();
    if (!spml::Iterations::is_in_iteration())
        fail("there is no loop to stop; call it in an iteration of shmemx_forall");
    spml::Iterations::running()->stop();
}

// Where no operation goes through UCX, few iterations will block, and the program's own loop is the fastest.
size_t* quietus_forall_begin(size_t n, void (*body)(size_t, void*), void* arg) {
    const bool runs_in_place = Call::is_ordinary && spml::direct_path.world.pes != 0 && !runtime().fabric.uses_ucx();
    return runs_in_place && body != nullptr && this_thread.callback == nullptr ? begin_loop(n, body, arg) : nullptr;
}

void quietus_forall_end() { spml::Iterations::running()->finish(); }

ROUTINE(shmemx_handler_t, shmemx_register, void (*fn)(const void*, size_t, int, void*), void* arg) {
    return register_handler({fn, arg, 0}, false, HERE);
}

ROUTINE(shmemx_handler_t, shmemx_register_items, size_t item_bytes, void (*fn)(const void*, size_t, int, void*),
        void* arg) {
    return register_handler({fn, arg, item_bytes}, true, HERE);
}

ROUTINE(void, shmemx_unregister, shmemx_handler_t handler) { unregister(handler, HERE); }

ROUTINE(void, shmemx_call, shmemx_handler_t handler, const void* data, size_t bytes, int pe) {
    // With the usual size as a constant, the copy is one move.
    const int joined = bytes == sizeof(uint64_t)
                           ? quietus_join_calls(&quietus_outboxes, handler, data, sizeof(uint64_t), pe)
                           : quietus_join_calls(&quietus_outboxes, handler, data, bytes, pe);
    if (joined == 0) checked_call(handler, data, bytes, pe, HERE);
}

ROUTINE(int, shmemx_poll, void) {
    const Call call(HERE, Call::synchronizes);
    spml::RemoteCalls* calls = call ? runtime().remote_calls.load() : nullptr;
    return calls != nullptr ? static_cast<int>(std::min<size_t>(calls->poll(), INT_MAX)) : 0;
}

ROUTINE(void, shmemx_drain, void) {
    const Call call(HERE, Call::synchronizes);
    if (call) drain({Collective::drain});
}
