/* The C++ forms of shmemx_forall and shmemx_register. An exception that leaves the callable ends the program. */
#ifndef QUIETUS_IRREGULAR_LAMBDAS_H
#define QUIETUS_IRREGULAR_LAMBDAS_H

extern "C++" {

template <class Body>
inline void quietus_iteration(size_t i, void* body) noexcept {
    (*static_cast<Body*>(body))(i);
}

/* `body` takes the iteration's number. */
template <class Body>
__attribute__((__flatten__)) void shmemx_forall(size_t n, Body body) {
#if QUIETUS_CAN_INLINE && !defined(QUIETUS_NO_INLINE)
    void (*routine)(size_t, void (*)(size_t, void*), void*) = shmemx_forall;
    __asm__("" : "+r"(routine));
    if (size_t* next = routine == pshmemx_forall ? quietus_forall_begin(n, quietus_iteration<Body>, &body) : nullptr) {
        for (size_t i = 0; i < n && *next == i; i++) *next = i + 1, quietus_iteration<Body>(i, &body);
        return quietus_forall_end();
    }
    routine(n, quietus_iteration<Body>, &body);
#else
    shmemx_forall(n, quietus_iteration<Body>, &body);
#endif
}

/* `handler` takes the data, its size and the calling PE. Its copy lasts as long as the process. */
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
                              void* self) noexcept { static_cast<Kept*>(self)->handler(data, bytes, from); },
                           kept);
}
}

#endif
