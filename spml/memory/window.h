// Flow control: how many bytes a sender has sent that the receiver has yet to give back. A sender that is at its limit
// waits. Batches are given back once they are applied, and remote calls once they have run.
#pragma once

#include <atomic>
#include <cstddef>

namespace quietus::spml {

// Zeroed memory is an empty one, also where processes share it.
class Window {
public:
    void take(size_t bytes) { taken_.fetch_add(bytes, std::memory_order_relaxed); }
    void give_back(size_t bytes) { taken_.fetch_sub(bytes, std::memory_order_relaxed); }
    size_t taken() const { return taken_.load(std::memory_order_relaxed); }
    bool is_below(size_t limit) const { return taken() < limit; }

private:
    std::atomic<size_t> taken_{0};
};

}  // namespace quietus::spml
