// The calling thread's signal mask.
#pragma once

#include <pthread.h>

#include <array>
#include <csignal>

namespace quietus {

// `how` is SIG_BLOCK or SIG_UNBLOCK.
inline void mask_signal(int how, int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    pthread_sigmask(how, &set, nullptr);
}

// The scope in which the library, UCX or PMIx may start a thread. That thread inherits a mask that keeps the program's
// signal handlers off it, and a name that tells it from a thread which the program starts at the same moment.
class SignalBlock {
public:
    SignalBlock() {
        sigset_t all;
        sigfillset(&all);
        // Blocking these does not prevent a crash. It only keeps the crash from being explained.
        for (const int fault : {SIGSEGV, SIGBUS, SIGILL}) sigdelset(&all, fault);
        pthread_sigmask(SIG_SETMASK, &all, &previous_mask_);
        pthread_getname_np(pthread_self(), previous_name_.data(), previous_name_.size());
        pthread_setname_np(pthread_self(), "shmem-library");
    }
    ~SignalBlock() {
        pthread_setname_np(pthread_self(), previous_name_.data());
        pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
    }
    SignalBlock(const SignalBlock&) = delete;
    SignalBlock& operator=(const SignalBlock&) = delete;

private:
    sigset_t previous_mask_{};
    std::array<char, 16> previous_name_{};
};

}  // namespace quietus
