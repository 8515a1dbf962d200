// Names for symmetric addresses that are the same on every PE.
#pragma once

#include <string>

#include "spml/memory.h"

namespace quietus {

// "flag" or "flags+16" from the executable's symbol table, or else "at heap offset 0x40".
std::string variable_name(const spml::Memory& memory, const void* pointer);

}  // namespace quietus
