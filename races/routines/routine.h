// How the checker stands in front of the library's routines. It defines both names of each, so that it also sees the
// calls that come through a profiler or from Fortran.
#pragma once

#include "common/threads/current_call.h"
#include "races/api.h"
#include "races/next.h"
#include "races/rules/meeting.h"

namespace quietus::races {

// The frame of a call. It lends the program's name and place for the call to the library's messages.
class Routine {
public:
    Routine(Next& next, const char* name, uintptr_t caller);
    ~Routine();
    Routine(const Routine&) = delete;
    Routine& operator=(const Routine&) = delete;

    // False for a call that is not checked: outside init and finalize, or from the library itself.
    explicit operator bool() const { return static_cast<bool>(entry_); }
    bool is_outermost() const { return entry_.is_outermost(); }
    Thread& thread() const { return *entry_; }
    Checker& checker() const { return entry_->checker(); }
    SiteId site() const { return site_; }
    void* next() const { return next_; }

private:
    Entry entry_{Entry::routine};
    CallContext context_ = quietus_races_thread.context;  // other iterations of a loop may run inside the call
    void* next_;
    bool lends_name_ = false;
    SiteId site_ = 0;
};

}  // namespace quietus::races

// The body follows PARAMETERS. It has `routine`, and calls the library as `library`.
#define ROUTINE(RESULT, NAME, ...) DEFINE_ROUTINE(RESULT, NAME, #NAME, __VA_ARGS__)
#define FORTRAN_ROUTINE(RESULT, NAME, ...) DEFINE_ROUTINE(RESULT, NAME##_, #NAME, __VA_ARGS__)
#define DEFINE_ROUTINE(RESULT, SYMBOL, NAME, PARAMETERS, ...)                 \
    DEFINE_ONE_NAME(RESULT, p##SYMBOL, SYMBOL, NAME, PARAMETERS, __VA_ARGS__) \
    EXPORTED [[gnu::alias("p" #SYMBOL)]] RESULT SYMBOL PARAMETERS;
#define DEFINE_ONE_NAME(RESULT, DEFINED, SYMBOL, NAME, PARAMETERS, ...)               \
    EXPORTED RESULT DEFINED PARAMETERS {                                              \
        static constinit quietus::races::Next next("p" #SYMBOL);                      \
        const quietus::races::Routine routine(next, NAME, CALLER);                    \
        auto* const library = reinterpret_cast<decltype(&p##SYMBOL)>(routine.next()); \
        __VA_ARGS__;                                                                  \
    }

// A D for the families of the public headers. For each generic name there is a macro CHECK_name(CALL, HANDLE), where
// CALL takes the arguments that follow the context or team.
#define TYPED_ROUTINE(RESULT, GENERIC, NAME, HANDLE, ...) \
    ROUTINE(RESULT, NAME, (HANDLE() __VA_ARGS__), CHECK_##GENERIC(CALL_##HANDLE, VALUE_OF_##HANDLE))
#define CALL_QUIETUS_NO_HANDLE(...) library(__VA_ARGS__)
#define CALL_QUIETUS_CTX_HANDLE(...) library(ctx, __VA_ARGS__)
#define CALL_QUIETUS_TEAM_HANDLE(...) library(team, __VA_ARGS__)
#define VALUE_OF_QUIETUS_NO_HANDLE SHMEM_CTX_DEFAULT
#define VALUE_OF_QUIETUS_CTX_HANDLE ctx
#define VALUE_OF_QUIETUS_TEAM_HANDLE team

// The size of what a routine's pointer points to. Routines on void are defined where `untyped_size` says it.
#define SIZE_OF(POINTER) quietus::races::size_or(POINTER, untyped_size)
#define WITH_UNTYPED_SIZE(NAME, BYTES, ...) \
    namespace NAME {                        \
    constexpr size_t untyped_size = BYTES;  \
    __VA_ARGS__                             \
    }

namespace quietus::races {

inline constexpr size_t untyped_size = 1;

template <class T>
constexpr size_t size_or(const T* /*pointer*/, size_t /*untyped*/) {
    return sizeof(T);
}
constexpr size_t size_or(const void* /*pointer*/, size_t untyped) { return untyped; }

}  // namespace quietus::races
