#include "spml/progress/stack.h"

#include <atomic>

#include "common/system/cpu.h"

namespace quietus::spml {
namespace {

// Stacks whose tops had the same offset in a page would all compete for a few sets of the cache.
size_t next_stack_offset() {
    constexpr unsigned offsets = 53;
    static constinit std::atomic<unsigned> stacks_made{0};
    return size_t{stacks_made++ * 7 % offsets} * cache_line;
}

}  // namespace

Stack::Stack(size_t size, Guard guard)
    : memory_(Mapping::zeroed(guard_size + round_up(size, page_size()) + page_size())), guard_(guard) {
    if (!memory_ || (guard == Guard::yes && mprotect(memory_.data(), guard_size, PROT_NONE) != 0)) return;
    madvise(memory_.data(), memory_.size(), MADV_NOHUGEPAGE);
    top_ = memory_.data() + memory_.size() - next_stack_offset();
}

void SanitizerFiber::create(const Stack& stack) {
    bottom_ = stack.bottom();
    size_ = stack.size();
    if (__tsan_create_fiber != nullptr) thread_fiber_ = __tsan_create_fiber(0);
}

void SanitizerFiber::destroy() {
    if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(bottom_, size_);
    if (__tsan_destroy_fiber != nullptr) __tsan_destroy_fiber(thread_fiber_);
}

}  // namespace quietus::spml
