// Blocks every signal for a scope. Threads started inside it inherit the mask, so no handler ever runs on them.
#pragma once

#include <pthread.h>

#include <csignal>

namespace quietus {

class SignalBlock {
public:
    SignalBlock() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &previous_);
    }
    ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
    SignalBlock(const SignalBlock&) = delete;
    SignalBlock& operator=(const SignalBlock&) = delete;

private:
    sigset_t previous_{};
};

}  // namespace quietus
