// What the processor offers: fences, a pause, a cache line.
#pragma once

#include <atomic>
#include <cstddef>

// ThreadSanitizer cannot model fences. These order memory between processes, which it does not see anyway.
#if defined(__SANITIZE_THREAD__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wtsan"
#endif

namespace quietus {

inline constexpr size_t cache_line = 64;
// Processors fetch lines in pairs, so data of different writers keeps this far apart.
inline constexpr size_t line_pair = 128;

inline void acquire_fence() { std::atomic_thread_fence(std::memory_order_acquire); }
inline void release_fence() { std::atomic_thread_fence(std::memory_order_release); }
inline void full_fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

#if defined(__x86_64__)
inline void cpu_relax() { __builtin_ia32_pause(); }
#elif defined(__aarch64__)
inline void cpu_relax() { asm volatile("yield"); }
#else
inline void cpu_relax() {}
#endif

}  // namespace quietus
