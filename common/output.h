// Gets the program's buffered output out before its process ends without the help of exit().
#pragma once

namespace quietus {

// Skips the stream if another thread holds it.
void flush_standard_output();

// Standard output and gfortran's units, which another PE's failure would otherwise lose.
void flush_before_waiting();

// C streams, std::cout and gfortran's units. Gives up after a short while: a flush can block behind a thread in fgets.
void flush_all_output();

}  // namespace quietus
