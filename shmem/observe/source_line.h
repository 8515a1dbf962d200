// From a return address to the place in the program's source.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace quietus {

// A call instruction, in terms that hold in every process.
struct CodeAddress {
    std::string file;  // the executable or library; empty if none holds the address
    uint64_t address = 0;

    auto operator<=>(const CodeAddress&) const = default;
};

struct SourcePlace {
    std::string brief;  // "file.c:12", or "program+0x1234" without debug information or addr2line
    std::string file;
    uint64_t line = 0;
    std::string function;

    auto operator<=>(const SourcePlace&) const = default;
};

CodeAddress code_address(const void* return_address);

// Fills in the places, with few runs of addr2line.
void look_up(std::map<CodeAddress, SourcePlace>& places);

// The brief form. The first question about an address runs addr2line; later ones are answered from memory. Takes no
// lock of its own.
std::string source_line(const void* return_address);

}  // namespace quietus
