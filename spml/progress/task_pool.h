// The stacks of the whole process. Each takes two of the 65,530 mappings that Linux allows by default, so their number
// has a budget, which leaves most mappings and most of the address space to the program.
#pragma once

#include "spml/progress/task.h"

namespace quietus::spml::task_pool {

// An essential stack is made beyond the budget, because its owner could not go on without it.
enum class Need { optional, essential };

// Null if the budget is spent, or with errno set if there is no room.
Task* take(size_t stack_size, Stack::Guard guard, Need need);
void give_back(Task& task);
// For a task that is suspended, and will never go on.
void discard(Task& task);
// Whether an optional stack might be had now.
bool has_room();
// Frees the stacks that are not in use.
void release();

}  // namespace quietus::spml::task_pool
