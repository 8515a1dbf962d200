#include "common/threads/thread_pause.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <string_view>

#include "common/base/bits.h"
#include "common/system/clock.h"
#include "common/system/descriptor.h"
#include "common/system/resources.h"
#include "common/system/signal_block.h"

// The same as clone, which ThreadSanitizer would take for a fork.
extern "C" int clone_unobserved(int (*body)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

namespace quietus {
namespace {

// A thread cannot trace its own process, so this runs in another that shares the memory. It makes raw system calls,
// since a sanitizer's wrappers take locks. Its exit lets the threads go.
class Tracer {
public:
    explicit Tracer(FunctionRef<void()> work) : work_(work) {}

    bool run() {
        const Mapping stack = Mapping::zeroed(256 * kibibyte);
        if (!stack || !threads_) return false;
        const auto body = [](void* self) { return static_cast<Tracer*>(self)->trace(), 0; };
        const int child = clone_unobserved(body, stack.data() + stack.size(),
                                           CLONE_VM | CLONE_FILES | CLONE_VFORK | CLONE_UNTRACED, this);
        if (child > 0) waitpid(child, nullptr, __WALL);
        return is_done_;
    }

private:
    enum class State { paused, running, refused };

    void trace() {
        constexpr int most_rounds = 20000;
        // A thread may have started another just before it stopped, which only the next round lists.
        for (int round = 0, quiet_rounds = 0; quiet_rounds < 2; round++) {
            const State state = pause_all();
            if (state == State::refused || round == most_rounds) return;
            quiet_rounds = state == State::paused ? quiet_rounds + 1 : 0;
            const timespec delay{0, 100 * microsecond};
            if (state == State::running) syscall(SYS_nanosleep, &delay, nullptr);
        }
        work_();
        is_done_ = true;
    }

    State pause_all() const {
        State all = State::paused;
        bool lists_caller = false;
        alignas(dirent64) std::array<char, 4096> entries{};
        syscall(SYS_lseek, threads_.get(), 0, SEEK_SET);
        while (const long length = syscall(SYS_getdents64, threads_.get(), entries.data(), entries.size())) {
            if (length < 0) return State::refused;
            for (long at = 0; at < length;) {
                const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
                at += entry->d_reclen;
                const std::string_view name = entry->d_name;
                int thread = 0;
                std::from_chars(name.begin(), name.end(), thread);
                lists_caller |= thread == caller_;
                if (thread != 0 && thread != caller_) all = std::max(all, pause(thread, name));
            }
        }
        return lists_caller ? all : State::refused;  // /proc may be that of another PID namespace
    }

    State pause(int thread, std::string_view name) const {
        unsigned long unused = 0;
        if (syscall(SYS_ptrace, PTRACE_GETEVENTMSG, thread, 0, &unused) == 0) return State::paused;
        if (syscall(SYS_tgkill, process_, thread, 0) != 0 || has_ended(name)) return State::paused;
        syscall(SYS_ptrace, PTRACE_SEIZE, thread, 0, 0);
        if (syscall(SYS_ptrace, PTRACE_INTERRUPT, thread, 0, 0) == 0) return State::running;
        return has_ended(name) ? State::paused : State::refused;
    }

    // Only a thread that still has its memory has a size.
    bool has_ended(std::string_view name) const {
        std::array<char, 32> path{};
        std::string_view("/statm").copy(&path[name.copy(path.data(), 16)], 8);
        const long file = syscall(SYS_openat, threads_.get(), path.data(), O_RDONLY | O_CLOEXEC);
        if (file < 0) return errno == ENOENT || errno == ESRCH;
        char first_digit = '0';
        syscall(SYS_read, file, &first_digit, 1);
        syscall(SYS_close, file);
        return first_digit == '0';
    }

    FunctionRef<void()> work_;
    const Descriptor threads_{open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    const int process_ = getpid();
    const int caller_ = gettid();
    bool is_done_ = false;
};

}  // namespace

bool run_with_other_threads_paused(FunctionRef<void()> work) {
    if (runs_under_valgrind()) return false;
    const SignalBlock block;
    if (Tracer(work).run()) return true;
    // Yama lets a child trace its parent only if asked. Asking replaces the leave that an MPI may have given to its
    // other processes, so it is done only where Yama can be what refused.
    if (!only_ancestors_may_trace() || prctl(PR_SET_PTRACER, getpid()) != 0) return false;
    const bool is_done = Tracer(work).run();
    prctl(PR_SET_PTRACER, 0);
    return is_done;
}

}  // namespace quietus
