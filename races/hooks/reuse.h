// Private memory that passes to a new owner, by ways that give no order which the checker could see.
#pragma once

#include <cstddef>
#include <span>

namespace quietus::races {

void forget_memory(const void* start, size_t bytes);
// False if the program has a `free` of its own ahead of the checker's.
bool sees_free();
// Empty if the C library does not tell.
std::span<const char> own_stack();

}  // namespace quietus::races
