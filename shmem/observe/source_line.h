// From a return address to the place in the program's source.
#pragma once

#include <string>

namespace quietus {

// "file.c:12", or "program+0x1234" without debug information or addr2line. The first question about an address
// runs addr2line; later ones are answered from memory. Takes no lock of its own.
std::string source_line(const void* return_address);

}  // namespace quietus
