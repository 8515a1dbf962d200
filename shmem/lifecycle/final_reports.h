// What a PE tells the user once all have met in teardown: the profile, and what the program left behind.
#pragma once

#include "shmem/lifecycle/runtime.h"

namespace quietus {

// Every PE calls it.
void write_final_reports(Runtime& job);

}  // namespace quietus
