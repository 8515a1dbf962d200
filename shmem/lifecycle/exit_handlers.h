// What the library does when its process exits or forks.
#pragma once

namespace quietus {

// Once per process. The start-up object does it before the program's constructors; without that, init does.
void register_process_handlers();

// start_pes promises that handlers which were registered before it see every PE's operations complete.
void register_start_pes_handler();

// From the first call on, the main thread's static destructors can ask whether the status of its exit is a failure.
void watch_for_failing_exit();
bool exits_with_failure();

[[noreturn]] void global_exit(int status, bool inside_call);

}  // namespace quietus
