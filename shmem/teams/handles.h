// Handles of teams and contexts: an index and a generation. Any value can be looked up safely, and one that was
// destroyed stays invalid when its slot is used again.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "common/base/function_ref.h"
#include "spml/memory.h"

namespace quietus {

// There is one for each `Object` at a time.
template <class Object, class Handle>
class HandleTable {
public:
    static constexpr size_t capacity = 1 << 16;

    struct alignas(32) Slot {
        std::atomic<uintptr_t> handle;
        spml::Routes routes;
        Object* object;
    };

    ~HandleTable() {
        for (size_t index = 1; index < next_; index++) delete vacate(slots_[index]);
    }

    // The direct path's view: routes with no PEs stand for a handle that it cannot use.
    [[gnu::always_inline]] static const Slot& slot_of(Handle handle) { return slots_[address_of(handle) % capacity]; }
    static constexpr const Slot* slots() { return slots_.data(); }
    [[gnu::always_inline]] static bool is_valid(Handle handle) {
        return slot_of(handle).handle.load(std::memory_order_relaxed) == address_of(handle);
    }
    static Object* find(Handle handle) {
        return __builtin_expect(is_valid(handle), true) ? slot_of(handle).object : nullptr;
    }

    // The first ones get the handles 1, 2 and so on. Null when the table is full.
    Handle add(std::unique_ptr<Object> object, spml::Routes routes, bool predefined = false) {
        const std::lock_guard guard(mutex_);
        if (vacant_.empty() && next_ == capacity) return nullptr;
        const size_t index = vacant_.empty() ? next_++ : vacant_.back();
        if (!vacant_.empty()) vacant_.pop_back();
        const uintptr_t handle = index + (predefined ? 0 : ++generation_ * capacity);
        slots_[index].object = object.release();
        slots_[index].routes = routes;
        slots_[index].handle.store(handle, std::memory_order_release);
        return reinterpret_cast<Handle>(handle);
    }

    std::unique_ptr<Object> remove(Handle handle) {
        const std::lock_guard guard(mutex_);
        vacant_.push_back(address_of(handle) % capacity);
        return std::unique_ptr<Object>(vacate(slots_[vacant_.back()]));
    }

    void for_each(FunctionRef<void(Handle, Object&)> visit) {
        const std::lock_guard guard(mutex_);
        for (size_t index = 1; index < next_; index++) {
            const Slot& slot = slots_[index];
            if (slot.object != nullptr) visit(reinterpret_cast<Handle>(slot.handle.load()), *slot.object);
        }
    }

    // It takes no lock, as a forked child can trust none. A thread that has just passed the check may use the table.
    void close_routes() {
        for (size_t index = 1; index < next_; index++) slots_[index].routes.pes = slots_[index].routes.atomic_pes = 0;
    }

    // Closes the routes, and returns what opens those again whose handles are still valid.
    std::function<void()> suspend_routes() {
        std::vector<std::pair<Handle, spml::Routes>> open;
        for_each([&](Handle handle, Object& /*object*/) { open.emplace_back(handle, slot_of(handle).routes); });
        close_routes();
        return [this, open] {
            const std::lock_guard guard(mutex_);
            for (const auto& [handle, routes] : open) {
                if (is_valid(handle)) slots_[address_of(handle) % capacity].routes = routes;
            }
        };
    }

    // Makes every handle invalid, but keeps the objects: other threads may still be using them.
    void retire() {
        const std::lock_guard guard(mutex_);
        for (size_t index = 1; index < next_; index++) retired_.emplace_back(vacate(slots_[index]));
        next_ = 1;
        vacant_.clear();
    }

private:
    static Object* vacate(Slot& slot) {
        slot.handle = 0;
        slot.routes.pes = slot.routes.atomic_pes = 0;  // inlined routines do not check the default context's handle
        return std::exchange(slot.object, nullptr);
    }

    static inline constinit std::array<Slot, capacity> slots_{};
    static inline constinit uintptr_t generation_ = 0;
    std::mutex mutex_;
    size_t next_ = 1;
    std::vector<size_t> vacant_;
    std::vector<std::unique_ptr<Object>> retired_;
};

}  // namespace quietus
