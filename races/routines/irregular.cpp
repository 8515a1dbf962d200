// shmemx_forall and remote calls, in which the library runs the program's code.
#include "races/hooks/reuse.h"
#include "races/routines/checks.h"

namespace quietus::races {
namespace {

// While it lasts, the thread is the program's again.
class InProgram {
public:
    InProgram()
        : was_inside_(std::exchange(is_inside, false)), alias_(std::exchange(quietus_checker_services.alias(), {})) {}
    ~InProgram() {
        is_inside = was_inside_;
        quietus_checker_services.alias() = alias_;
    }

private:
    bool was_inside_;
    Site alias_;
};

// The library may give the stack of an iteration or a handler that has returned to another thread.
[[gnu::always_inline]] inline void forget_inner_frames() {
    if (Checker::running() == nullptr) return;
    const size_t stack_size = quietus_checker_services.settings().forall_stack_size;
    forget_memory(static_cast<char*>(__builtin_frame_address(0)) - stack_size, stack_size);
}

// Iterations take turns on one thread, and so have that thread's order.
struct Loop {
    void (*body)(size_t, void*);
    void* argument;

    static void run(size_t i, void* loop) {
        const InProgram scope;
        static_cast<Loop*>(loop)->body(i, static_cast<Loop*>(loop)->argument);
        forget_inner_frames();
    }
};

void check_forall(decltype(&pshmemx_forall) library, size_t n, Loop loop) {
    if (Checker::running() != nullptr) quietus_checker_services.force_switches();
    library(n, loop.body == nullptr ? nullptr : Loop::run, &loop);
}

using HandlerFunction = void (*)(const void*, size_t, int, void*);

// A PE's handlers run one at a time, whichever threads run them. Only the address matters.
constinit char handlers_turn;

// While it lasts, the thread runs a handler for calls from that PE.
class InHandler {
public:
    explicit InHandler(int from) {
        acquire_object(&handlers_turn);
        if (const Entry thread; thread) {
            Zone& zone = thread->checker().file.zone(thread->checker().pe);
            thread->acquire(zone.callers[from % sender_places], zone.pool);
        }
    }
    ~InHandler() { release_object(&handlers_turn, "the end of a handler", 0); }

private:
    InProgram scope_;
};

struct Handler {
    HandlerFunction function;
    void* argument;
    size_t unit = 1;  // of `count`

    static void run(const void* data, size_t count, int from, void* self) {
        const Handler& handler = *static_cast<Handler*>(self);
        const InHandler scope(from);
        handler.function(data, count, from, handler.argument);
        forget_memory(data, count * handler.unit);  // the library puts other calls there
        forget_inner_frames();
    }
};

void check_call(const Routine& routine, const void* data, size_t bytes, int pe) {
    if (!routine || pe < 0 || pe >= routine.checker().pes) return;
    routine.thread().record(Extent::of(data, bytes, 1), {.site = routine.site(), .traits = Access::local_buffer});
    Operation(routine.thread(), routine.site(), default_context, pe).call_handler();
}

// Handlers run until the very end of a drain, so the checker has the PEs meet once more.
void meet_after_drain(const Routine& routine) {
    if (!routine) return;
    routine.thread().acquire(&handlers_turn);
    imply_quiet(routine);
    const CheckedCollective check(routine, SHMEM_TEAM_WORLD);
    pshmem_sync_all();
}

}  // namespace

// Code that was compiled without the checker inlines these, unless the two names differ in address.
#define UNALIASED_ROUTINE(RESULT, NAME, ...)                \
    DEFINE_ONE_NAME(RESULT, NAME, NAME, #NAME, __VA_ARGS__) \
    DEFINE_ONE_NAME(RESULT, p##NAME, NAME, #NAME, __VA_ARGS__)

UNALIASED_ROUTINE(void, shmemx_forall, (size_t n, void (*body)(size_t, void*), void* arg),
                  check_forall(library, n, {body, arg}))
UNALIASED_ROUTINE(void, shmemx_call, (shmemx_handler_t handler, const void* data, size_t bytes, int pe),
                  check_call(routine, data, bytes, pe);
                  library(handler, data, bytes, pe))
ROUTINE(shmemx_handler_t, shmemx_register, (HandlerFunction fn, void* arg),
        const CheckedCollective check(routine, SHMEM_TEAM_WORLD);
        return library(fn == nullptr ? nullptr : Handler::run, new Handler{fn, arg}))
ROUTINE(shmemx_handler_t, shmemx_register_items, (size_t item_bytes, HandlerFunction fn, void* arg),
        const CheckedCollective check(routine, SHMEM_TEAM_WORLD);
        return library(item_bytes, fn == nullptr ? nullptr : Handler::run, new Handler{fn, arg, item_bytes}))
ROUTINE(int, shmemx_poll, (), return library())
ROUTINE(void, shmemx_drain, (), library(); meet_after_drain(routine))

}  // namespace quietus::races
