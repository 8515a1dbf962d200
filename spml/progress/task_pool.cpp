#include "spml/progress/task_pool.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "common/system/resources.h"
#include "common/threads/spin_lock.h"

namespace quietus::spml::task_pool {
namespace {

constexpr size_t most_stacks = 8192;

constinit SpinLock pool_lock;
// Unused stacks, with and without a guard. All of one kind have the same size.
constinit std::array<Task*, 2> spares{};
constinit size_t existing = 0;
constinit std::atomic<size_t> in_use{0};
constinit std::atomic<size_t> budget{0};

Task*& spares_with(Stack::Guard guard) { return spares[static_cast<size_t>(guard)]; }

Task* pop(Task*& list) {
    Task* task = list;
    if (task != nullptr) list = std::exchange(task->follower, nullptr);
    return task;
}

void destroy(Task* task) { delete task, existing--; }

Task* create(size_t stack_size, Stack::Guard guard) {
    for (Task*& others : spares) {
        if (existing >= budget && others != nullptr) destroy(pop(others));
    }
    Stack stack(stack_size, guard);
    if (!stack) return nullptr;
    existing++;
    return new Task(std::move(stack));
}

void end_use(Task& task, bool is_reusable) {
    const std::lock_guard held(pool_lock);
    in_use.store(in_use - 1, std::memory_order_relaxed);
    if (!is_reusable || existing > budget) return destroy(&task);
    task.follower = std::exchange(spares_with(task.stack().guard()), &task);
}

}  // namespace

Task* take(size_t stack_size, Stack::Guard guard, Need need) {
    const std::lock_guard held(pool_lock);
    if (budget == 0) budget = std::clamp<size_t>(free_address_space() / 4 / stack_size, 1, most_stacks);
    if (need == Need::optional && !has_room()) return nullptr;
    Task* task = spares_with(guard) != nullptr ? pop(spares_with(guard)) : create(stack_size, guard);
    if (task != nullptr) in_use.store(in_use + 1, std::memory_order_relaxed);
    return task;
}

void give_back(Task& task) { end_use(task, true); }

void discard(Task& task) { end_use(task, false); }

bool has_room() { return in_use.load(std::memory_order_relaxed) < budget.load(std::memory_order_relaxed); }

void release() {
    const std::lock_guard held(pool_lock);
    for (Task*& list : spares) {
        while (list != nullptr) destroy(pop(list));
    }
    budget = 0;
}

}  // namespace quietus::spml::task_pool
