// A program for the kernel that lets only certain hosts connect to a listening TCP socket. It looks at the address only
// in a packet that opens a connection; every other packet passes after one test.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/system/interfaces.h"

namespace quietus {

class HostFilter {
public:
    explicit HostFilter(std::span<const IpAddress> hosts);

    // Replaces the socket's filter. False, with errno, if the kernel takes none.
    bool attach(int listener);
    // False once the kernel has had no room for every address, so that some between them are admitted too.
    bool is_exact() const { return is_exact_; }

private:
    struct Range {
        uint32_t first;
        uint32_t last;
    };

    uint32_t key_of(const IpAddress& address) const;
    bool try_attach(int listener) const;
    void join_nearest_ranges();

    uint32_t multiplier_;        // folds an IPv6 address into a key of 32 bits; an IPv4 address is its own key
    std::vector<Range> ranges_;  // of keys, ascending
    bool is_exact_ = true;
};

}  // namespace quietus
