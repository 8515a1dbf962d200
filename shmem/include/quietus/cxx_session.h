// shmemx::session, and what the other parts of shmemx.hpp share.
#ifndef QUIETUS_CXX_SESSION_H
#define QUIETUS_CXX_SESSION_H

#include <cstdio>
#include <exception>
#include <new>

#include "../shmemx.h"

namespace shmemx {
namespace detail {

// How many sessions an exception has left. They are over, though the library still runs.
__attribute__((__visibility__("default"))) inline size_t abandoned_sessions = 0;

// The session in which an object was made. Once that is over, its block's address or its handler's number may be
// another object's, and the other PEs may be gone.
class origin {
public:
    bool is_current() const noexcept { return is_same_generation() && abandoned_ == abandoned_sessions; }
    bool is_abandoned() const noexcept { return is_same_generation() && abandoned_ != abandoned_sessions; }

private:
    bool is_same_generation() const noexcept { return generation_ == shmemx_query_generation(); }

    size_t generation_ = shmemx_query_generation();
    size_t abandoned_ = abandoned_sessions;
};

// All the PEs of the collective get here together.
[[noreturn]] inline void out_of_memory([[maybe_unused]] const char* call) {
#ifdef __cpp_exceptions
    throw std::bad_alloc();
#else
    std::fprintf(stderr, "quietus: PE %d: %s: out of memory\n", shmem_my_pe(), call);
    shmem_global_exit(1);
#endif
}

}  // namespace detail

// Initializes the library, and finalizes it at the end of its scope, unless an exception is unwinding.
class session {
public:
    [[gnu::always_inline]] session() { shmem_init(); }
    // Asks for one of the SHMEM_THREAD_ levels.
    [[gnu::always_inline]] explicit session(int requested) { shmem_init_thread(requested, nullptr); }
    session(const session&) = delete;
    session& operator=(const session&) = delete;

    // Inside another init, a finalize is only a barrier, which the library postpones during an exception.
    [[gnu::always_inline]] ~session() {
        if (std::uncaught_exceptions() > exceptions_ && !before_.is_current()) {
            detail::abandoned_sessions++;
        } else {
            shmem_finalize();
        }
    }

    int thread_level() const {
        int provided = 0;
        shmem_query_thread(&provided);
        return provided;
    }

private:
    int exceptions_ = std::uncaught_exceptions();
    detail::origin before_;
};

}  // namespace shmemx

#endif
