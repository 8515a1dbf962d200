// What a PE does when a signal is about to kill it: it flushes its output and, after a crash, says where that was.
// Then it dies of the same signal, so the status and the core dump are what they would have been.
#pragma once

namespace quietus {

// Leaves alone the signals that the program handles or ignores. The handlers stay after finalize.
void handle_fatal_signals();

// Whether the program has a handler for a signal that another process might send to wake it.
bool program_handles_signals();

// Whether the program has replaced the handler for SIGTERM, or blocks that signal as it would for sigwait.
bool program_takes_sigterm();

}  // namespace quietus
