// A receiver of batches with two PEs' worth of small segments, each a block of its own for sanitizers to guard.
#pragma once

#include <string>
#include <vector>

#include "spml/batch/reader.h"

namespace quietus::spml {

class BatchFixture final : public BatchTarget {
public:
    static constexpr size_t segment_size = 4096;

    BatchFixture() {
        for (size_t i = 0; i < memory.size(); i++) spaces_[i / 2].segments[i % 2] = {memory[i].data(), segment_size};
    }

    // The reply, or nothing if the batch was refused.
    std::optional<std::vector<char>> receive(std::string_view records) {
        const std::optional<size_t> size = check_batch(records, *this);
        if (!size) return std::nullopt;
        std::vector<char> reply(*size + 1);
        apply_batch(records, *this, reply.data());
        reply.pop_back();
        return reply;
    }

    const AddressSpace& own_space() const override { return spaces_[0]; }
    const AddressSpace* space_of(uint64_t pe) const override { return pe < spaces_.size() ? &spaces_[pe] : nullptr; }
    void deliver(uint64_t tag, std::string_view message) override { messages.emplace_back(tag, message); }

    // By PE, then by segment.
    std::vector<std::vector<char>> memory{4, std::vector<char>(segment_size)};
    std::vector<std::pair<uint64_t, std::string>> messages;

private:
    std::array<AddressSpace, 2> spaces_;
};

}  // namespace quietus::spml
