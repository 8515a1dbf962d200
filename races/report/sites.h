// Numbers for places in the program, each with the calls that led to it.
// They mean the same on every PE, wherever its code was loaded.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/system/call_chain.h"
#include "common/threads/spin_lock.h"
#include "races/model/clock.h"

namespace quietus::races {

struct CodeOffset {
    uint32_t object;  // a hash of the name of the executable or library
    uint32_t offset;
    bool operator==(const CodeOffset&) const = default;
};

// It lies in the shared file.
class SiteTable {
public:
    // `what` is a routine's name, or a word such as "load".
    SiteId intern(const char* what, CallChain chain);
    // "shmem_quiet at heat.c:45"
    std::string call(SiteId site) const;
    std::string what(SiteId site) const;
    // The user's own line, and then its callers'.
    std::vector<std::string> source_lines(SiteId site) const;

private:
    struct Entry {
        std::array<CodeOffset, std::tuple_size_v<CallChain>> calls;
        SiteId next;
        std::array<char, 60> what;
    };

    SpinLock lock_;
    SiteId last_;
    std::array<SiteId, 16381> chains_;
    std::array<Entry, 1 << site_bits> entries_;
};

}  // namespace quietus::races
