/* The C++ forms of shmemx_forall and shmemx_register. */
#ifndef QUIETUS_IRREGULAR_LAMBDAS_H
#define QUIETUS_IRREGULAR_LAMBDAS_H

extern "C++" {

#include <exception>

/* An iteration may be on a stack of its own, so its exception is carried over to the caller's. */
template <class Body>
struct quietus_loop {
    Body body;
    std::exception_ptr first_exception;

    static void iterate(size_t i, void* self) noexcept {
        quietus_loop& loop = *static_cast<quietus_loop*>(self);
#ifdef __cpp_exceptions
        try {
            loop.body(i);
        } catch (...) {
            if (!loop.first_exception) loop.first_exception = std::current_exception();
            shmemx_forall_break();
        }
#else
        loop.body(i);
#endif
    }

    void run(size_t n) {
#if QUIETUS_CAN_INLINE && !defined(QUIETUS_NO_INLINE)
        void (*routine)(size_t, void (*)(size_t, void*), void*) = shmemx_forall;
        __asm__("" : "+r"(routine));
        if (size_t* next = routine == pshmemx_forall ? quietus_forall_begin(n, iterate, this) : nullptr) {
            for (size_t i = 0; i < n && *next == i; i++) *next = i + 1, iterate(i, this);
            return quietus_forall_end();
        }
        routine(n, iterate, this);
#else
        shmemx_forall(n, iterate, this);
#endif
    }
};

/*
 * `body` takes the iteration's number. After an exception no more iterations start, those under way end, and the first
 * exception is thrown again.
 */
template <class Body>
__attribute__((__flatten__)) void shmemx_forall(size_t n, Body body) {
    quietus_loop<Body> loop{static_cast<Body&&>(body), nullptr};
    loop.run(n);
    if (loop.first_exception) std::rethrow_exception(loop.first_exception);
}

/*
 * `handler` takes the data, its size and the calling PE. Its copy lasts as long as the process. An exception that
 * leaves it ends the job with an error message.
 */
template <class Handler>
shmemx_handler_t shmemx_register(Handler handler) {
    struct Kept {
        Handler handler;
        const Kept* earlier;
    };
    static const Kept* volatile newest = nullptr; /* so that no leak checker misses them */
    Kept* kept = new Kept{static_cast<Handler&&>(handler), newest};
    newest = kept;
    return shmemx_register([](const void* data, size_t bytes, int from,
                              void* self) { static_cast<Kept*>(self)->handler(data, bytes, from); },
                           kept);
}
}

#endif
