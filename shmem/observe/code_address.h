// From addresses in this process to the files that they were loaded from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/system/call_chain.h"

namespace quietus {

// An instruction or a variable, in terms that hold in every process.
struct CodeAddress {
    std::string file;  // the executable or library; empty if none holds the address
    uint64_t address = 0;

    auto operator<=>(const CodeAddress&) const = default;
};

// What this process has mapped when the object is made.
class AddressSpace {
public:
    AddressSpace();

    // The kernel's name for the mapping: a path, a word such as "[heap]", or "". Nothing if the address is unmapped.
    std::optional<std::string> mapping_at(uintptr_t address) const;
    CodeAddress locate(uintptr_t address) const;
    // The call instructions.
    std::vector<CodeAddress> locate(const CallChain& chain) const;

private:
    struct Mapping {
        uintptr_t start;
        uintptr_t end;
        std::string name;
    };
    std::vector<Mapping> mappings_;
};

}  // namespace quietus
