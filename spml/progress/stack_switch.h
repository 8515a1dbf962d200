// Going from one stack to another. The floating-point modes and flags belong to the thread, and stay as they are.
#pragma once

#include "spml/progress/stack.h"

namespace quietus::spml {

// Returns what to switch to, for `entry` to be called with the message. It must not return.
void* prepare_stack(const Stack& stack, void (*entry)(void* message));
// Leaves in `own` what leads back here. Returns the message of the switch that does so.
extern "C" void* quietus_switch_stack(void** own, void* next, void* message);

}  // namespace quietus::spml
