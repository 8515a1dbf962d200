// The executable's global and static variables as symmetric segments, moved into shared memory where that is safe.
#pragma once

#include <array>
#include <cstdint>

#include "spml/memory/address.h"

namespace quietus::spml {

// What kept a PE's globals out of shared memory.
enum class Obstacle { none, setting, threads, pinned, file_limit, memory };

struct Globals {
    AddressSpace space;  // the heap's segment is left empty
    // The memory file behind each segment, or -1 for one that only UCX reaches.
    std::array<int, max_segments> files{-1, -1, -1, -1, -1, -1, -1, -1};
    // Equal on PEs that run the same executable.
    uint64_t program = 0;
    Obstacle obstacle = Obstacle::none;
};

// The start-up object's markers: in a static link, the program's own data ends there and libc's begins.
// False, and ignored, unless they are the executable's and come for the first time.
bool set_static_markers(void* data_end, void* bss_end);

// Gives a forked child a private copy. Must precede every other fork handler, so it is called as early as possible.
void register_fork_handlers(void (*in_child)());

// With `share`, moves the segments into memory files, once and for good. Other threads are paused meanwhile.
const Globals& prepare_globals(bool share);

// A global's address as the executable's symbol table has it.
uintptr_t link_address(const void* pointer);

// Constants are the same on every PE, so they are read from the caller's own copy.
bool is_program_constant(const void* pointer, size_t bytes);

}  // namespace quietus::spml
