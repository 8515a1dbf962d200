#include "spml/progress/stack_switch.h"

#if defined(__x86_64__)

// On this processor Boost.Context gives each stack floating-point modes and flags of its own.
asm(R"(
    .pushsection .text
    .p2align 4
    .globl quietus_switch_stack
    .hidden quietus_switch_stack
    .type quietus_switch_stack, @function
quietus_switch_stack:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov (%rsi), %r15; mov 8(%rsi), %r14; mov 16(%rsi), %r13; mov 24(%rsi), %r12; mov 32(%rsi), %rbx; mov 40(%rsi), %rbp
    lea 48(%rsi), %rsp
    mov %rdx, %rax
    mov %rdx, %rdi
    ret
    .size quietus_switch_stack, . - quietus_switch_stack
    .popsection
)");

// Six registers, where the first switch returns to, and a null return address at which a backtrace ends.
void* quietus::spml::prepare_stack(const Stack& stack, void (*entry)(void*)) {
    char* frame = stack.top() - 8 * sizeof(void*);
    store_bytes(frame + 6 * sizeof(void*), entry);
    return frame;
}

#else

#include <boost/context/detail/fcontext.hpp>

namespace quietus::spml {
namespace {

namespace fcontext = boost::context::detail;

struct Departure {
    void** own;
    void* message;
};

void* arrive_by(fcontext::transfer_t transfer) {
    const Departure departure = *static_cast<Departure*>(transfer.data);
    *departure.own = transfer.fctx;
    return departure.message;
}

}  // namespace

void* prepare_stack(const Stack& stack, void (*entry)(void*)) {
    const auto start = [](fcontext::transfer_t first) {
        const auto function = reinterpret_cast<void (*)(void*)>(first.data);
        function(arrive_by(fcontext::jump_fcontext(first.fctx, nullptr)));
    };
    return fcontext::jump_fcontext(fcontext::make_fcontext(stack.top(), stack.size(), start),
                                   reinterpret_cast<void*>(entry))
        .fctx;
}

void* quietus_switch_stack(void** own, void* next, void* message) {
    Departure departure{own, message};
    return arrive_by(fcontext::jump_fcontext(next, &departure));
}

}  // namespace quietus::spml

#endif
