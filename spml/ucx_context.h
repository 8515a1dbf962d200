// UCX itself: its configuration, and the registration of this PE's segments.
#pragma once

#include <ucp/api/ucp.h>

#include <array>
#include <map>

#include "common/settings.h"
#include "spml/address.h"

namespace quietus::spml {

// A network card pins what is registered, so a segment is registered on demand, in pieces that double in size.
struct Piece {
    Address start;
    size_t size;

    static Piece around(Address address);
};

// What a PE answers when asked for the key of a piece. A size of zero means that it has no such piece.
struct PackedKey {
    uint64_t base;
    uint64_t size;
    std::array<char, 1008> key;
};

class UcxContext {
public:
    UcxContext(const Settings& settings, bool one_machine, int peers);
    ~UcxContext();
    UcxContext(const UcxContext&) = delete;
    UcxContext& operator=(const UcxContext&) = delete;

    ucp_context_h handle() const { return context_; }
    // Whether a network card can do RMA without the target's CPU.
    bool has_rdma() const;
    // Keeps UCX from logging errors until the context is gone.
    static void silence_errors();
    // Only the holder of the first worker's lock calls it.
    PackedKey key_of(const AddressSpace& own, Address address);

private:
    ucp_context_h context_ = nullptr;
    std::map<uint64_t, ucp_mem_h> registered_;
};

// Loading UCX makes SIGHUP a request for debug output. Programs expect it to end the process.
void restore_hangup_signal();

}  // namespace quietus::spml
