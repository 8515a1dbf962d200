// What an executable's or a library's symbols and debug information say about an address. Any thread may ask.
#pragma once

#include "shmem/observe/code_address.h"

namespace quietus {

struct SourceFrame {
    std::string function;
    std::string file;
    uint64_t line = 0;  // 0 without debug information
    bool is_main = false;
    bool is_in_quietus = false;
};

// Innermost first: a frame for each function that was inlined there, and one for the function that holds them.
std::vector<SourceFrame> frames_at(const CodeAddress& code);

// "flag" or "flags+16". Empty if no symbol covers the address.
std::string variable_at(const CodeAddress& data);

}  // namespace quietus
