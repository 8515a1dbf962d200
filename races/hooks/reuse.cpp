#include "races/hooks/reuse.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include "races/next.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

constinit std::atomic<bool> has_seen_free{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_finding_free = false;

Buffers* buffers_with_history() {
    Checker* checker = Checker::running();
    return checker != nullptr && !is_inside && checker->buffers.keeps_history() ? &checker->buffers : nullptr;
}

void forget_block(void* block) {
    if (block != nullptr && buffers_with_history() != nullptr) forget_memory(block, malloc_usable_size(block));
}

}  // namespace

void forget_memory(const void* start, size_t bytes) {
    if (Buffers* buffers = buffers_with_history()) {
        const Inside inside;
        buffers->forget(address_of(start), address_of(start) + bytes);
    }
}

bool sees_free() {
    auto* const programs_free = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "free"));
    has_seen_free = false;
    programs_free(nullptr);
    return has_seen_free;
}

std::span<const char> own_stack() {
    const Inside inside;
    pthread_attr_t attributes;
    void* base = nullptr;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    return {static_cast<const char*>(base), size};
}

// These stand in front of the allocator for the whole process, since libraries free on the program's behalf.
EXPORTED void checked_free(void* block) asm("free");
void checked_free(void* block) {
    static constinit std::atomic<void (*)(void*)> next{nullptr};
    if (block == nullptr) return has_seen_free.store(true, std::memory_order_relaxed);
    if (next.load(std::memory_order_relaxed) == nullptr) {
        if (std::exchange(is_finding_free, true)) return;  // dlsym frees the text of its last error
        next = reinterpret_cast<void (*)(void*)>(Next("free").address());
    }
    forget_block(block);
    next.load(std::memory_order_relaxed)(block);
}

EXPORTED void* checked_realloc(void* block, size_t bytes) asm("realloc");
void* checked_realloc(void* block, size_t bytes) {
    forget_block(block);
    return NEXT(realloc)(block, bytes);
}

}  // namespace quietus::races
