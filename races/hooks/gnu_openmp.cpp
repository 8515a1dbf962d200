// GCC's OpenMP runtime tells a tool nothing, so the checker stands in front of its entry points.
#include <utility>

#include "races/hooks/openmp.h"
#include "races/next.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

using Body = void (*)(void*);

// The runtime copies and changes a body's data, which leaves no room for the body's address. So each body gets a
// function of its own from a fixed supply.
template <void (*run)(Body, void*)>
class Thunks {
public:
    static Body of(Body body) {
        static constexpr auto thunks = all(std::make_index_sequence<count>());
        for (size_t probe = 0; probe < count; probe++) {
            const size_t index = (reinterpret_cast<uintptr_t>(body) / 16 + probe) % count;
            Body found = nullptr;
            if (bodies_[index].compare_exchange_strong(found, body) || found == body) return thunks[index];
        }
        Checker::note_unseen_order("so many OpenMP constructs");
        return body;
    }

private:
    static constexpr size_t count = 512;
    template <size_t index>
    static void thunk(void* data) {
        run(bodies_[index], data);
    }
    template <size_t... indices>
    static constexpr std::array<Body, count> all(std::index_sequence<indices...> /*unused*/) {
        return {thunk<indices>...};
    }

    static inline constinit std::array<std::atomic<Body>, count> bodies_{};
};

[[gnu::noinline]] void run_member(Body body, void* data) {
    const unsigned outer = openmp::begin_member();
    body(data);
    openmp::end_member(outer);
}

[[gnu::noinline]] void run_task(Body body, void* data) {
    openmp::begin_task();
    body(data);
    openmp::end_task();
}

// The runtime calls the program back to copy a task's firstprivate objects. While this lives, the task follows that
// too.
class TaskCopy {
public:
    TaskCopy(long& function, uintptr_t caller)
        : function_(reinterpret_cast<void (*)(void*, void*)>(function)),
          caller_(caller),
          outer_(std::exchange(innermost_, this)) {
        if (function != 0) function = reinterpret_cast<long>(run);
    }
    ~TaskCopy() { innermost_ = outer_; }

private:
    static void run(void* to, void* from) {
        const TaskCopy& copy = *innermost_;
        copy.function_(to, from);
        openmp::create_task(false, copy.caller_);
    }

    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local const TaskCopy* innermost_ = nullptr;
    void (*function_)(void*, void*);
    uintptr_t caller_;
    const TaskCopy* outer_;
};

constexpr long task_has_dependences = 8;
constinit char unnamed_critical, atomic_section, ordered_section, single_copy;

}  // namespace

// Every parameter and result of these is an integer or a pointer, so one long signature passes them all on.
#define WORDS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define GOMP(NAME, FIRST, BEFORE, AFTER)                                        \
    EXPORTED long NAME(FIRST first, WORDS) {                                    \
        BEFORE;                                                                 \
        const long result = NEXT(NAME)(first, a, b, c, d, e, f, g, h, i, j, k); \
        AFTER;                                                                  \
        return result;                                                          \
    }
#define REGION(NAME) \
    GOMP(GOMP_##NAME, Body, first = Thunks<run_member>::of(first); openmp::fork(CALLER), openmp::join())
#define BARRIER(NAME) GOMP(GOMP_##NAME, void*, openmp::reach_barrier(CALLER), openmp::leave_barrier())
#define TAKES_SECTION(NAME) GOMP(GOMP_##NAME, void*, , openmp::take_section(static_cast<unsigned>(result) != 0))
#define ENDS_SECTIONS(NAME) \
    GOMP(GOMP_##NAME, void*, openmp::take_section(false); openmp::reach_barrier(CALLER), openmp::leave_barrier())
#define TASKS(NAME, DEPENDS, AFTER)                                                              \
    GOMP(GOMP_##NAME, Body, const TaskCopy copy(b, CALLER); first = Thunks<run_task>::of(first); \
         openmp::create_task(DEPENDS, CALLER), AFTER)
#define AWAITS_TASKS(NAME) GOMP(GOMP_##NAME, void*, , openmp::await_tasks())
#define ENTERS(NAME, OBJECT) GOMP(NAME, void*, , acquire_object(OBJECT))
#define LEAVES(NAME, OBJECT) GOMP(NAME, void*, release_object(OBJECT, #NAME, CALLER), )
#define OMP_LOCK(KIND)              \
    ENTERS(omp_set_##KIND, first)   \
    LEAVES(omp_unset_##KIND, first) \
    GOMP(omp_test_##KIND, void*, , if (static_cast<int>(result) != 0) acquire_object(first))

REGION(parallel)
REGION(parallel_reductions)
REGION(parallel_sections)
REGION(parallel_loop_static)
REGION(parallel_loop_dynamic)
REGION(parallel_loop_guided)
REGION(parallel_loop_runtime)
REGION(parallel_loop_nonmonotonic_dynamic)
REGION(parallel_loop_nonmonotonic_guided)
REGION(parallel_loop_nonmonotonic_runtime)
REGION(parallel_loop_maybe_nonmonotonic_runtime)

BARRIER(barrier)
BARRIER(barrier_cancel)
BARRIER(loop_end)
BARRIER(loop_end_cancel)
BARRIER(workshare_task_reduction_unregister)

TAKES_SECTION(sections_start)
TAKES_SECTION(sections2_start)
TAKES_SECTION(sections_next)
ENDS_SECTIONS(sections_end)
ENDS_SECTIONS(sections_end_cancel)
GOMP(GOMP_sections_end_nowait, void*, openmp::take_section(false), )
GOMP(omp_get_thread_num, void*, openmp::note_thread_number_is_known(), )
GOMP(omp_get_thread_num_, void*, openmp::note_thread_number_is_known(), )

TASKS(task, (f & task_has_dependences) != 0, )
TASKS(taskloop, false, openmp::await_tasks())
TASKS(taskloop_ull, false, openmp::await_tasks())
AWAITS_TASKS(taskwait)
AWAITS_TASKS(taskwait_depend)
AWAITS_TASKS(taskgroup_end)

ENTERS(GOMP_critical_start, &unnamed_critical)
LEAVES(GOMP_critical_end, &unnamed_critical)
ENTERS(GOMP_critical_name_start, first)
LEAVES(GOMP_critical_name_end, first)
ENTERS(GOMP_atomic_start, &atomic_section)
LEAVES(GOMP_atomic_end, &atomic_section)
ENTERS(GOMP_ordered_start, &ordered_section)
LEAVES(GOMP_ordered_end, &ordered_section)
ENTERS(GOMP_doacross_wait, &ordered_section)
LEAVES(GOMP_doacross_post, &ordered_section)
ENTERS(GOMP_doacross_ull_wait, &ordered_section)
LEAVES(GOMP_doacross_ull_post, &ordered_section)
ENTERS(GOMP_single_copy_start, &single_copy)
LEAVES(GOMP_single_copy_end, &single_copy)
OMP_LOCK(lock)
OMP_LOCK(nest_lock)
OMP_LOCK(lock_)  // Fortran's
OMP_LOCK(nest_lock_)

}  // namespace quietus::races
