// shmemx_forall, remote calls and the other routines in which the library runs the program's code.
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

void after_unregister(const Routine& routine) {
    if (!was_postponed(routine)) return meet_after_drain(routine);
    routine.thread().acquire(&handlers_turn);
    const CheckedCollective sync(routine, SHMEM_TEAM_WORLD);  // which the library makes later
}

using CombineFunction = int (*)(void*, const void*, size_t, void*);

struct Combination {
    CombineFunction function;
    void* argument;
    size_t size;

    static int run(void* left, const void* right, size_t count, void* self) {
        const Combination& combination = *static_cast<Combination*>(self);
        const InProgram scope;
        const int result = combination.function(left, right, count, combination.argument);
        forget_memory(left, count * combination.size);  // both are the library's
        forget_memory(right, count * combination.size);
        return result;
    }
};

using RoomFunction = void* (*)(size_t, void*);

struct Room {
    RoomFunction function;
    void* argument;
    void* dest = nullptr;
    size_t count = 0;

    static void* give(size_t count, void* self) {
        Room& room = *static_cast<Room*>(self);
        const InProgram scope;
        room.count = count;
        return room.dest = room.function(count, room.argument);
    }
};

int check_exchange_of_parts(const Routine& routine, decltype(&pshmemx_exchange_parts) library, shmem_team_t team,
                            const void* const* parts, size_t* counts, size_t nparts, size_t size, Room room) {
    const bool is_checked = routine && parts != nullptr && counts != nullptr &&
                            nparts == static_cast<size_t>(routine.checker().handles.size_of(team));
    const Vector<size_t> sent(counts, counts + (is_checked ? nparts : 0));
    const auto read_parts = [&] {
        for (size_t rank = 0; rank < sent.size(); rank++) {
            routine.thread().record(Extent::of(parts[rank], sent[rank], size),
                                    {.site = routine.site(), .traits = Access::local_buffer});
        }
    };
    // As with any collective, a member may read before the others have entered, and after they have left.
    read_parts();
    const int result = [&] {
        const CheckedCollective check(routine, team);
        return library(team, parts, counts, nparts, size, room.function == nullptr ? nullptr : Room::give, &room);
    }();
    read_parts();
    if (is_checked && result == 0) {
        routine.thread().record(Extent::of(room.dest, room.count, size),
                                {.site = routine.site(), .traits = Access::writes | Access::local_buffer});
    }
    return result;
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
ROUTINE(void, shmemx_unregister, (shmemx_handler_t handler), library(handler); after_unregister(routine))

ROUTINE(int, shmemx_reducemem,
        (shmem_team_t team, void* dest, const void* source, size_t nreduce, size_t size, CombineFunction op, void* arg),
        const CheckedCollective check(routine, team, {Buffering::each, dest, source, nreduce, size});
        Combination combination{op, arg, size};
        return library(team, dest, source, nreduce, size, op == nullptr ? nullptr : Combination::run, &combination))
ROUTINE(int, shmemx_exchange_parts,
        (shmem_team_t team, const void* const* parts, size_t* counts, size_t nparts, size_t size, RoomFunction room,
         void* arg),
        return check_exchange_of_parts(routine, library, team, parts, counts, nparts, size, {room, arg}))

}  // namespace quietus::races
