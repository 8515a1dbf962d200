// Numbers for places in the program. They mean the same on every PE, wherever its code was loaded.
#pragma once

#include <array>
#include <string>

#include "common/threads/spin_lock.h"
#include "races/model/clock.h"

namespace quietus::races {

// It lies in the shared file.
class SiteTable {
public:
    // `what` is a routine's name, or a word such as "load".
    SiteId intern(const char* what, uintptr_t caller);
    // "shmem_quiet at heat.c:45"
    std::string call(SiteId site) const;
    std::string source_line(SiteId site) const;

private:
    struct Entry {
        uint64_t object;  // a hash of the name of the executable or library
        uint64_t offset;
        SiteId next;
        std::array<char, 60> what;
    };

    SpinLock lock_;
    SiteId last_;
    std::array<SiteId, 4093> chains_;
    std::array<Entry, 1 << site_bits> entries_;
};

}  // namespace quietus::races
