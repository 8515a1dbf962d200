// Finds the function that one of the checker's stands in front of.
#pragma once

#include <atomic>

namespace quietus::races {

class Next {
public:
    constexpr explicit Next(const char* name) : name_(name) {}
    void* address() {
        void* known = address_.load(std::memory_order_relaxed);
        return known != nullptr ? known : look_up();
    }

private:
    void* look_up();

    const char* name_;
    std::atomic<void*> address_{nullptr};
};

}  // namespace quietus::races

#define EXPORTED extern "C" [[gnu::visibility("default")]]
#define CALLER reinterpret_cast<uintptr_t>(__builtin_return_address(0))

// The function of this name that the program would have called without the checker.
#define NEXT(NAME)                                         \
    reinterpret_cast<decltype(&NAME)>([] {                 \
        static constinit quietus::races::Next next(#NAME); \
        return next.address();                             \
    }())
