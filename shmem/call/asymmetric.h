// Says what an address is, when a call needs a symmetric one and it is none.
#pragma once

#include <string>

namespace quietus {

// What follows "0x1234 is " in the message: the kind of memory, and what to do about it.
std::string describe_asymmetric(const void* pointer);

}  // namespace quietus
