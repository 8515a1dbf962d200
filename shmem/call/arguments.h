// Checks of the arguments that many routines have. Each ends the job with a sentence, inside a Call.
#pragma once

#include "shmem/call/call.h"
#include "shmem/lifecycle/runtime.h"

namespace quietus {

[[noreturn, gnu::cold]] void fail_on_address(const void* pointer, size_t bytes);
[[noreturn, gnu::cold]] void fail_on_alignment(const void* pointer, size_t alignment);
[[noreturn, gnu::cold]] void fail_on_pe(const Context& context, int pe);
[[noreturn, gnu::cold]] void fail_on_count(size_t count, size_t element_size);
[[noreturn, gnu::cold]] void fail_on_null_buffer(size_t bytes);
[[gnu::cold]] void check_owner(const Context& context);
[[noreturn, gnu::cold]] void fail_on_callback();
// How a call uses a buffer of the caller's own.
enum class BufferUse { any, source, destination };
[[gnu::cold]] void examine_local_buffer(const void* pointer, size_t bytes, BufferUse use);
// Refuses a global of a PE that runs another executable, and says once why a neighbour's is on the slow path.
void examine_target(const void* pointer, int pe);
void examine_collective_buffer(const void* buffer, size_t bytes);

[[gnu::always_inline]] inline spml::Address symmetric_address(const void* pointer, size_t bytes) {
    Runtime& job = runtime();
    const std::optional<spml::Address> address = job.fabric.memory().own().find(pointer, bytes);
    if (!address) fail_on_address(pointer, bytes);
    if (job.settings.check) job.heap.check_access(pointer, bytes);
    return *address;
}

// Constants are not in any segment, and are the same on every PE.
[[gnu::always_inline]] inline bool is_constant(const void* source, size_t bytes) {
    return !runtime().fabric.memory().own().find(source, bytes) && spml::is_program_constant(source, bytes);
}

[[gnu::always_inline]] inline spml::Address atomic_address(const void* pointer, size_t bytes, size_t alignment) {
    const spml::Address address = symmetric_address(pointer, bytes);
    if ((address_of(pointer) & (alignment - 1)) != 0) fail_on_alignment(pointer, alignment);
    return address;
}

// Iterations and handlers run in an order of their own on each PE.
[[gnu::always_inline]] inline void check_collective_is_allowed() {
    if (this_thread.callback != nullptr) fail_on_callback();
}

// A buffer of the caller's own, which need not be symmetric.
[[gnu::always_inline]] inline void check_local_buffer(const void* pointer, size_t bytes,
                                                      BufferUse use = BufferUse::any) {
    if (bytes == 0) return;
    if (pointer == nullptr) fail_on_null_buffer(bytes);
    if (runtime().settings.check) examine_local_buffer(pointer, bytes, use);
}

// `count` blocks, `stride` bytes apart. What lies between them need not be accessible.
void check_local_blocks(const void* pointer, size_t block, size_t count, size_t stride, BufferUse use);

[[gnu::always_inline]] inline void check_target(const void* pointer, int pe) {
    if (runtime().examines_targets) examine_target(pointer, pe);
}

[[gnu::always_inline]] inline size_t size_of_array(size_t count, size_t element_size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, element_size, &bytes) || bytes > PTRDIFF_MAX) fail_on_count(count, element_size);
    return bytes;
}

// A stride counts elements, and is at least `least`. Returns it in bytes.
size_t stride_in_bytes(const char* name, ptrdiff_t stride, size_t least, size_t element_size);

[[gnu::always_inline]] inline Context& context_of(shmem_ctx_t handle) {
    Context* context = Contexts::find(handle);
    if (context == nullptr) fail_on_context(handle);
    if (runtime().settings.check) check_owner(*context);
    return *context;
}

[[gnu::always_inline]] inline int world_pe(const Context& context, int pe) {
    if (static_cast<unsigned>(pe) >= static_cast<unsigned>(context.members.size)) fail_on_pe(context, pe);
    return context.members.pe(pe);
}

// The start of a call that is aimed at one PE.
class TargetedCall {
public:
    [[gnu::always_inline]] TargetedCall(Site site, shmem_ctx_t context, int target, size_t bytes, const void* address)
        : call_(site, Call::operation,
                Call::is_ordinary.load(std::memory_order_relaxed) ? target : recorded_pe(context, target), bytes,
                address),
          context_(context_of(context)),
          pe_(world_pe(context_, target)) {
        if (bytes != 0) check_target(address, pe_);
    }

    spml::Context& operations() const { return context_.operations; }
    int pe() const { return pe_; }

private:
    static int recorded_pe(shmem_ctx_t context, int pe);

    Call call_;
    Context& context_;
    int pe_;
};

}  // namespace quietus
