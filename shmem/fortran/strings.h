// A Fortran string has no terminator: it is padded with blanks, or cut, to the variable's length.
#pragma once

#include <string>

namespace quietus::fortran {

void copy_vendor_name(char* name, size_t length);
std::string without_padding(const char* text, size_t length);

}  // namespace quietus::fortran
