// LLVM's OpenMP runtime tells a tool of its events through OMPT. The numbers and signatures are those of OpenMP 5.0,
// whose header GCC does not have.
#include "races/hooks/openmp.h"
#include "races/hooks/reuse.h"
#include "races/next.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

enum Event {
    parallel_begin = 3,
    parallel_end = 4,
    task_create = 5,
    task_schedule = 6,
    implicit_task = 7,
    mutex_released = 17,
    sync_region = 23,
    mutex_acquired = 27,
    combination = 31,
};
constexpr int scope_begin = 1;
constexpr int task_complete = 1, task_switch = 7;
constexpr int taskwait = 5, taskgroup = 6, reduction = 7;

[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned regions_led = 0;
using GetTaskMemory = int (*)(void** start, size_t* bytes, int block);
constinit GetTaskMemory get_task_memory = nullptr;

void on_parallel_begin(void* /*task*/, void* /*frame*/, void* /*region*/, unsigned /*threads*/, int /*flags*/,
                       const void* caller) {
    regions_led++;
    openmp::fork(address_of(caller));
}

void on_parallel_end() {
    regions_led--;
    openmp::join();
}

void on_implicit_task(int endpoint, void* /*region*/, uint64_t* task) {
    if (endpoint == scope_begin) {
        *task = openmp::begin_member();
    } else {
        openmp::end_member(*task);
    }
}

void on_sync_region(int kind, int endpoint, void* region, void* /*task*/, const void* caller) {
    if (kind == reduction) return;
    if (kind == taskwait || kind == taskgroup) {
        if (endpoint != scope_begin) openmp::await_tasks();
    } else if (endpoint == scope_begin) {
        openmp::reach_barrier(address_of(caller));
    } else if (region != nullptr || regions_led != 0) {
        // A worker hears that a region's last barrier is over only in the next region, and would learn too much.
        openmp::leave_barrier();
    }
}

void on_combination(int /*kind*/, int endpoint, void* /*region*/, void* /*task*/, const void* caller) {
    endpoint == scope_begin ? openmp::follow_arrivals() : openmp::reach_barrier(address_of(caller));
}

// The tasks of a taskloop get their memory inside the runtime, where no hook sees it change hands.
void forget_task_memory() {
    void* start = nullptr;
    size_t bytes = 0;
    if (get_task_memory != nullptr) get_task_memory(&start, &bytes, 0);
    forget_memory(start, bytes);
}

void on_task_create(void* /*parent*/, void* /*frame*/, void* /*task*/, int /*flags*/, int has_dependences,
                    const void* caller) {
    openmp::create_task(has_dependences != 0, address_of(caller));
}

void on_task_schedule(void* /*prior*/, int status) {
    if (status == task_complete) forget_task_memory();
    if (status != task_switch) openmp::end_task();
    openmp::begin_task();
}

// The runtime tells of a release only when the next owner may be running already, so that one waits here to be told.
class Owners : public InOwnMemory {
public:
    void acquire(uint64_t mutex) {
        for (; !try_to_own(mutex); sched_yield()) continue;
        acquire_object(reinterpret_cast<void*>(mutex));
    }
    void release(uint64_t mutex, const void* caller) {
        release_object(reinterpret_cast<void*>(mutex), "OpenMP's unlock", address_of(caller));
        const Inside inside;
        const std::lock_guard guard(lock_);
        owned_.erase(mutex);
    }

private:
    bool try_to_own(uint64_t mutex) {
        const Inside inside;
        const std::lock_guard guard(lock_);
        return owned_.insert(mutex).second;
    }

    SpinLock lock_;
    Set<uint64_t> owned_;
};
constinit Owners* owners = nullptr;

void on_mutex_acquired(int /*kind*/, uint64_t mutex) { owners->acquire(mutex); }
void on_mutex_released(int /*kind*/, uint64_t mutex, const void* caller) { owners->release(mutex, caller); }

int initialize(void* (*look_up)(const char*), int /*device*/, void* /*data*/) {
    const Inside inside;
    owners = new Owners;
    get_task_memory = reinterpret_cast<GetTaskMemory>(look_up("ompt_get_task_memory"));
    const auto set = [&](Event event, auto* callback) {
        reinterpret_cast<int (*)(int, void*)>(look_up("ompt_set_callback"))(event, reinterpret_cast<void*>(callback));
    };
    set(parallel_begin, on_parallel_begin);
    set(parallel_end, on_parallel_end);
    set(implicit_task, on_implicit_task);
    set(sync_region, on_sync_region);
    set(combination, on_combination);
    set(task_create, on_task_create);
    set(task_schedule, on_task_schedule);
    set(mutex_acquired, on_mutex_acquired);
    set(mutex_released, on_mutex_released);
    return 1;
}

struct Tool {
    decltype(&races::initialize) initialize;
    void (*finalize)(void*);
    uint64_t data;
};

constinit char doacross;

}  // namespace

EXPORTED void* ompt_start_tool(unsigned /*version*/, const char* /*runtime*/) {
    static constinit Tool tool{initialize, [](void* /*data*/) {}, 0};
    return &tool;
}

// The runtime keeps the memory of tasks for itself, and passes it from thread to thread.
EXPORTED void* __kmpc_omp_task_alloc(void* place, int thread, int flags, size_t task_bytes, size_t shared_bytes,
                                     void* body) {
    void* task = NEXT(__kmpc_omp_task_alloc)(place, thread, flags, task_bytes, shared_bytes, body);
    forget_memory(task, round_up(task_bytes, sizeof(void*)) + shared_bytes);
    return task;
}

// OMPT tells of these too late as well.
EXPORTED void __kmpc_doacross_post(void* place, int thread, const void* iteration) {
    release_object(&doacross, "OpenMP's ordered", CALLER);
    NEXT(__kmpc_doacross_post)(place, thread, iteration);
}

EXPORTED void __kmpc_doacross_wait(void* place, int thread, const void* iteration) {
    NEXT(__kmpc_doacross_wait)(place, thread, iteration);
    acquire_object(&doacross);
}

}  // namespace quietus::races
