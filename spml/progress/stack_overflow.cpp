#include "spml/progress/stack_overflow.h"

#include <pthread.h>
#include <ucontext.h>

#include <mutex>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/threads/current_call.h"

namespace quietus::spml {
namespace {

constexpr size_t signal_stack_size = 256 * kibibyte;
// A function may write this far below the stack pointer.
constexpr size_t red_zone = 512;
// A stack pointer further down than this is on a stack that the program has made.
constexpr size_t largest_frame = gibibyte;

struct sigaction earlier_fault_action {};
[[gnu::tls_model("initial-exec")]] constinit thread_local const OverflowWatch* watch_of_this_thread = nullptr;

#if defined(__x86_64__)
uintptr_t stack_pointer(const ucontext_t& context, uintptr_t /*fault*/) { return context.uc_mcontext.gregs[REG_RSP]; }
#elif defined(__aarch64__)
uintptr_t stack_pointer(const ucontext_t& context, uintptr_t /*fault*/) { return context.uc_mcontext.sp; }
#else
uintptr_t stack_pointer(const ucontext_t& /*context*/, uintptr_t fault) { return fault; }
#endif

void pass_fault_on(int signal, siginfo_t* info, void* context) {
    const struct sigaction& earlier = earlier_fault_action;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN || (earlier.sa_flags & SA_RESETHAND) != 0) {
        // A true fault happens again after the return.
        sigaction(signal, &earlier, nullptr);
        if (info->si_code <= 0) raise(signal);
    } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
        earlier.sa_sigaction(signal, info, context);
    } else {
        earlier.sa_handler(signal);
    }
}

}  // namespace

void fail_on_overflow(const Stack& stack) {
    this_thread.task = nullptr;
    this_thread.call = {"shmemx_forall"};
    this_thread.alias = {};
    if (!stack) fail("an iteration has overflowed its stack; raise SHMEM_FORALL_STACK_SIZE and `ulimit -s`");
    fail("an iteration has overflowed its stack of %s; raise SHMEM_FORALL_STACK_SIZE",
         readable_size(round_down(stack.size(), page_size())).c_str());
}

OverflowWatch::OverflowWatch(CurrentStack current)
    : current_(current), signal_stack_(signal_stack_size, Stack::Guard::yes) {
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void* bottom = nullptr;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
        thread_stack_bottom_ = address_of(bottom);
    }
    if (!signal_stack_) return;
    const stack_t own{signal_stack_.bottom(), 0, signal_stack_.size()};
    sigaltstack(&own, &earlier_signal_stack_);
    watch_of_this_thread = this;

    static constinit std::once_flag installed;
    std::call_once(installed, [] {
        // The earlier handler is called from ours, and must find the signals blocked that it asked for.
        sigaction(SIGSEGV, nullptr, &earlier_fault_action);
        struct sigaction action = earlier_fault_action;
        action.sa_sigaction = on_fault;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | (action.sa_flags & (SA_NODEFER | SA_RESTART));
        sigaction(SIGSEGV, &action, nullptr);
    });
}

OverflowWatch::~OverflowWatch() {
    watch_of_this_thread = nullptr;
    stack_t in_use{};
    sigaltstack(nullptr, &in_use);
    if (signal_stack_ && in_use.ss_sp == signal_stack_.bottom()) sigaltstack(&earlier_signal_stack_, nullptr);
}

void OverflowWatch::on_fault(int signal, siginfo_t* info, void* context) {
    const OverflowWatch* watch = watch_of_this_thread;
    if (const Stack* stack = watch != nullptr && info->si_code > 0 ? watch->current_() : nullptr) {
        const uintptr_t bottom = *stack ? address_of(stack->bottom()) : watch->thread_stack_bottom_;
        const uintptr_t pointer = stack_pointer(*static_cast<ucontext_t*>(context), address_of(info->si_addr));
        if (bottom + red_zone - pointer < largest_frame) fail_on_overflow(*stack);
    }
    pass_fault_on(signal, info, context);
}

}  // namespace quietus::spml
