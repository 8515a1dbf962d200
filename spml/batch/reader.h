// Checks a batch of records against the segments, and applies it.
#pragma once

#include <optional>
#include <string_view>

#include "spml/batch/format.h"

namespace quietus::spml {

// What the records of a batch act on.
class BatchTarget {
public:
    virtual const AddressSpace& own_space() const = 0;
    // Null for a PE whose memory is not mapped here.
    virtual const AddressSpace* space_of(uint64_t pe) const = 0;
    virtual void deliver(uint64_t tag, std::string_view message) = 0;

protected:
    ~BatchTarget() = default;
};

// The size of the reply, or nothing if any record is malformed, cut short or out of bounds. Touches no memory.
std::optional<size_t> check_batch(std::string_view records, const BatchTarget& target);

// Only for a batch that passed the check.
void apply_batch(std::string_view records, BatchTarget& target, char* reply);

}  // namespace quietus::spml
