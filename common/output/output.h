// Gets the program's buffered output out before its process ends without the help of exit().
#pragma once

namespace quietus {

// Skips the stream if another thread holds it.
void flush_standard_output();

// Standard output and gfortran's units, which another PE's failure would otherwise lose.
void flush_before_waiting();

// C streams, C++ streams and gfortran's units. Gives up after a short while, since a flush can block.
void flush_all_output();

// The same without a thread. It can block, so the handler sets an alarm first.
void flush_in_signal_handler();
// Whether the signal has interrupted a stream that is writing its buffer out. A flush would then repeat those bytes.
bool signal_interrupted_a_flush();

// For launchers that kill PEs without warning. Leaves a buffer that the program has chosen alone.
void buffer_standard_output_by_line();

}  // namespace quietus
