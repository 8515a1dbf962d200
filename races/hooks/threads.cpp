// The synchronization of POSIX and C11 threads, and through them of C++'s. These stand in front of the C library for
// the whole process, since the C++ library makes such calls on the program's behalf.
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <cerrno>

#include "races/hooks/allocators.h"
#include "races/hooks/reuse.h"
#include "races/next.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

template <class Result>
struct ThreadStart : InOwnMemory {
    Result (*function)(void*);
    void* argument;
    bool is_the_librarys;

    static ThreadStart* prepare(Result (*function)(void*), void* argument, const char* routine, uintptr_t caller) {
        if (!is_inside) expect_threads();
        ThreadStart* start = nullptr;
        {
            const Inside inside;
            start = new ThreadStart{{}, function, argument, !inside.is_outermost()};
        }
        release_object(start, routine, caller);
        return start;
    }
    static void discard(ThreadStart* start) {
        const Inside inside;
        delete start;
    }
    static Result run(void* pointer) {
        const ThreadStart start = *static_cast<ThreadStart*>(pointer);
        is_inside = start.is_the_librarys;
        if (!is_inside) {
            const std::span<const char> stack = own_stack();  // it may have been that of a detached thread
            forget_memory(stack.data(), stack.size());
        }
        acquire_object(pointer);
        discard(static_cast<ThreadStart*>(pointer));
        return start.function(start.argument);
    }
};

int acquired(const volatile void* object, int result, uintptr_t caller) {
    if ((result == 0 || result == EOWNERDEAD) && !may_be_inside_malloc(caller)) acquire_object(object);
    return result;
}

// A thread releases its own handle as it ends.
const void* object_of(pthread_t thread) { return reinterpret_cast<const void*>(thread); }

// The routine that runs once takes no argument.
struct Once {
    const void* control;
    void (*function)();
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Once current_once{};

void run_once() {
    const Once once = current_once;
    once.function();
    release_object(once.control, "pthread_once", 0);
}

}  // namespace

#define ACQUIRES(NAME, OBJECT, PARAMETERS, ...) \
    EXPORTED int NAME PARAMETERS { return acquired(OBJECT, NEXT(NAME)(__VA_ARGS__), CALLER); }
#define RELEASES(NAME, TYPE)                                                      \
    EXPORTED int NAME(TYPE* object) {                                             \
        if (!may_be_inside_malloc(CALLER)) release_object(object, #NAME, CALLER); \
        return NEXT(NAME)(object);                                                \
    }
#define WAITS(NAME, OBJECT, PARAMETERS, ...)        \
    EXPORTED int NAME PARAMETERS {                  \
        release_object(OBJECT, #NAME, CALLER);      \
        const int result = NEXT(NAME)(__VA_ARGS__); \
        acquire_object(OBJECT);                     \
        return result;                              \
    }
#define LOCKS(NAME, TYPE) ACQUIRES(NAME, object, (TYPE * object), object)
#define LOCKS_IN_TIME(NAME, TYPE) ACQUIRES(NAME, object, (TYPE * object, const timespec* limit), object, limit)
#define EVERY_WAY_TO_LOCK(PREFIX, VERB, TYPE)                                                                      \
    LOCKS(PREFIX##_##VERB, TYPE)                                                                                   \
    LOCKS(PREFIX##_try##VERB, TYPE)                                                                                \
    LOCKS_IN_TIME(PREFIX##_timed##VERB, TYPE)                                                                      \
    ACQUIRES(PREFIX##_clock##VERB, object, (TYPE * object, clockid_t clock, const timespec* limit), object, clock, \
             limit)

EVERY_WAY_TO_LOCK(pthread_mutex, lock, pthread_mutex_t)
EVERY_WAY_TO_LOCK(pthread_rwlock, rdlock, pthread_rwlock_t)
EVERY_WAY_TO_LOCK(pthread_rwlock, wrlock, pthread_rwlock_t)
EVERY_WAY_TO_LOCK(sem, wait, sem_t)
LOCKS(pthread_spin_lock, pthread_spinlock_t)
LOCKS(pthread_spin_trylock, pthread_spinlock_t)
LOCKS(mtx_lock, mtx_t)
LOCKS(mtx_trylock, mtx_t)
LOCKS_IN_TIME(mtx_timedlock, mtx_t)
RELEASES(pthread_mutex_unlock, pthread_mutex_t)
RELEASES(pthread_rwlock_unlock, pthread_rwlock_t)
RELEASES(pthread_spin_unlock, pthread_spinlock_t)
RELEASES(sem_post, sem_t)
RELEASES(mtx_unlock, mtx_t)

WAITS(pthread_cond_wait, mutex, (pthread_cond_t * condition, pthread_mutex_t* mutex), condition, mutex)
WAITS(pthread_cond_timedwait, mutex, (pthread_cond_t * condition, pthread_mutex_t* mutex, const timespec* limit),
      condition, mutex, limit)
WAITS(pthread_cond_clockwait, mutex,
      (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* limit), condition, mutex,
      clock, limit)
WAITS(cnd_wait, mutex, (cnd_t * condition, mtx_t* mutex), condition, mutex)
WAITS(cnd_timedwait, mutex, (cnd_t * condition, mtx_t* mutex, const timespec* limit), condition, mutex, limit)
WAITS(pthread_barrier_wait, barrier, (pthread_barrier_t * barrier), barrier)

ACQUIRES(pthread_join, object_of(thread), (pthread_t thread, void** result), thread, result)
ACQUIRES(pthread_tryjoin_np, object_of(thread), (pthread_t thread, void** result), thread, result)
ACQUIRES(pthread_timedjoin_np, object_of(thread), (pthread_t thread, void** result, const timespec* limit), thread,
         result, limit)
ACQUIRES(thrd_join, object_of(thread), (thrd_t thread, int* result), thread, result)

EXPORTED int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                            void* argument) {
    auto* start = ThreadStart<void*>::prepare(function, argument, "pthread_create", CALLER);
    const int result = NEXT(pthread_create)(thread, attributes, ThreadStart<void*>::run, start);
    if (result != 0) ThreadStart<void*>::discard(start);
    return result;
}

EXPORTED int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
    auto* start = ThreadStart<int>::prepare(function, argument, "thrd_create", CALLER);
    const int result = NEXT(thrd_create)(thread, ThreadStart<int>::run, start);
    if (result != thrd_success) ThreadStart<int>::discard(start);
    return result;
}

EXPORTED int pthread_once(pthread_once_t* control, void (*function)()) {
    if (may_be_inside_malloc(CALLER)) return NEXT(pthread_once)(control, function);
    current_once = {control, function};
    return acquired(control, NEXT(pthread_once)(control, run_once), CALLER);
}

EXPORTED void call_once(once_flag* control, void (*function)()) {
    current_once = {control, function};
    NEXT(call_once)(control, run_once);
    acquire_object(control);
}

}  // namespace quietus::races
