// The checker's private memory. A hook may run inside the program's malloc or operator new, or in a signal handler that
// has interrupted one, so it uses neither. Callers have set `is_inside`, which keeps a handler's hooks out of here.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <map>
#include <memory_resource>
#include <mutex>
#include <set>
#include <string_view>
#include <vector>

#include "common/threads/spin_lock.h"

namespace quietus::races {

class OwnMemory {
public:
    static void* allocate(size_t bytes, size_t alignment) {
        const std::lock_guard guard(lock);
        return pool().allocate(bytes, alignment);
    }
    static void release(void* block, size_t bytes, size_t alignment) {
        const std::lock_guard guard(lock);
        pool().deallocate(block, bytes, alignment);
    }

    static inline constinit SpinLock lock;  // fork holds it too

private:
    // Straight from the kernel, since UCX hooks the C library's mmap.
    class Pages : public std::pmr::memory_resource {
        void* do_allocate(size_t bytes, size_t /*alignment*/) override {
            const long pages =
                syscall(SYS_mmap, 0L, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
            if (pages != -1) return reinterpret_cast<void*>(pages);
            constexpr std::string_view message = "quietus: the race checker is out of memory; raise ulimit -v\n";
            syscall(SYS_write, STDERR_FILENO, message.data(), message.size());
            _exit(1);
        }
        void do_deallocate(void* pages, size_t bytes, size_t /*alignment*/) override {
            syscall(SYS_munmap, pages, bytes);
        }
        bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
    };
    struct Resources {
        Pages pages;
        std::pmr::unsynchronized_pool_resource pool{{0, 1 << 16}, &pages};
    };

    static std::pmr::memory_resource& pool() {
        alignas(Resources) static constinit std::array<char, sizeof(Resources)> storage{};
        static constinit Resources* resources = nullptr;
        if (resources == nullptr) resources = new (storage.data()) Resources;
        return resources->pool;
    }
};

template <class T>
struct OwnAllocator {
    using value_type = T;

    OwnAllocator() = default;
    template <class Other>
    OwnAllocator(const OwnAllocator<Other>& /*other*/) {}
    T* allocate(size_t count) { return static_cast<T*>(OwnMemory::allocate(count * sizeof(T), alignof(T))); }
    void deallocate(T* block, size_t count) { OwnMemory::release(block, count * sizeof(T), alignof(T)); }
    bool operator==(const OwnAllocator& /*other*/) const { return true; }
};

template <class T>
using Vector = std::vector<T, OwnAllocator<T>>;
template <class T>
using Set = std::set<T, std::less<>, OwnAllocator<T>>;
template <class Key, class Value>
using Map = std::map<Key, Value, std::less<>, OwnAllocator<std::pair<const Key, Value>>>;

// A base for the classes that hooks make with `new`.
struct InOwnMemory {
    static void* operator new(size_t bytes) { return OwnMemory::allocate(bytes, alignof(std::max_align_t)); }
    static void operator delete(void* block, size_t bytes) {
        OwnMemory::release(block, bytes, alignof(std::max_align_t));
    }
};

}  // namespace quietus::races
