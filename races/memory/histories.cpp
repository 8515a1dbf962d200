#include "races/memory/histories.h"

#include <algorithm>

namespace quietus::races {
namespace {

constexpr size_t least_chains = 4096;
// Histories in use may take this much, or as much as the cells if that is more. Garbage may add as much again.
constexpr size_t least_budget = 4 * mebibyte;
constexpr size_t largest_budget = 192 * mebibyte;

bool has_bulk_write(std::span<const Access> accesses) {
    return std::any_of(accesses.begin(), accesses.end(), [](const Access& access) { return access.has(Access::bulk); });
}

}  // namespace

Histories::Slot* Histories::slot_of(Cell cell) {
    Slot& slot = slots_[(cell >> 1) % slot_count];
    return slot.count != 0 && slot.generation == cell >> 24 ? &slot : nullptr;
}

std::span<const Access> Histories::at(Pool& pool, Cell cell) {
    const Slot* slot = slot_of(cell);
    if (slot == nullptr) return {};
    return {pool.at<Access>(slot->accesses), slot->count};
}

uint32_t& Histories::chain_of(std::span<const Access> accesses) {
    uint64_t hash = 0;
    for (const Access& access : accesses) {
        hash = mix(hash + access.origin.bits(), access.epoch << 24 ^ access.site << 4 ^ access.bytes);
    }
    return chains_[hash & ((least_chains << extra_chain_bits_) - 1)];
}

Cell Histories::intern(Pool& pool, std::span<const Access> accesses) {
    const auto holds_them = [&](const Slot& slot) {
        return slot.count == accesses.size() &&
               std::equal(accesses.begin(), accesses.end(), pool.at<Access>(slot.accesses));
    };
    uint32_t& chain = chain_of(accesses);
    uint32_t index = chain;
    while (index != 0 && !holds_them(slots_[index])) index = slots_[index].next;
    if (index == 0) {
        if (first_free_ == 0 && last_slot_ + 1 == slot_count) return 0;
        index = first_free_ != 0 ? std::exchange(first_free_, slots_[first_free_].next) : ++last_slot_;
        Slot& slot = slots_[index];
        slot.accesses = pool.allocate(accesses.size_bytes());
        slot.count = accesses.size();
        slot.next = std::exchange(chain, index);
        std::copy(accesses.begin(), accesses.end(), pool.at<Access>(slot.accesses));
        bytes_ += Pool::rounded(accesses.size_bytes()) + sizeof(Slot);
    }
    slots_[index].is_recent = true;
    return Cell{slots_[index].generation} << 24 | index << 1 | (has_bulk_write(accesses) ? 1 : 0);
}

bool Histories::mark(Cell cell) {
    Slot* slot = slot_of(cell);
    if (slot != nullptr) slot->is_marked = true;
    return slot != nullptr;
}

void Histories::free_slot(Pool& pool, uint32_t index) {
    Slot& slot = slots_[index];
    pool.release(slot.accesses, slot.count * sizeof(Access));
    bytes_ -= Pool::rounded(slot.count * sizeof(Access)) + sizeof(Slot);
    slot.count = 0;
    slot.generation++;
    slot.next = std::exchange(first_free_, index);
}

bool Histories::sweep(Pool& pool, size_t shadow_bytes) {
    size_t in_use = 0;
    for (uint32_t index = 1; index <= last_slot_; index++) {
        const Slot& slot = slots_[index];
        if (slot.is_marked) in_use += Pool::rounded(slot.count * sizeof(Access)) + sizeof(Slot);
    }
    const size_t budget = std::clamp(shadow_bytes, least_budget, largest_budget);
    const bool forgets = in_use > budget;

    std::fill_n(chains_.begin(), least_chains << extra_chain_bits_, 0);
    while ((least_chains << extra_chain_bits_) < last_slot_) extra_chain_bits_++;
    collections_++;
    for (uint32_t index = 1; index <= last_slot_; index++) {
        Slot& slot = slots_[index];
        if (slot.count == 0) continue;
        const std::span<const Access> accesses{pool.at<Access>(slot.accesses), slot.count};
        // A wait finds its order through a bulk write's record: forgetting one would accuse a right program.
        const bool is_forgotten = forgets && mix(collections_, index) % in_use >= budget && !has_bulk_write(accesses);
        if ((slot.is_marked || slot.is_recent) && !is_forgotten) {
            slot.next = std::exchange(chain_of(accesses), index);
        } else {
            free_slot(pool, index);
        }
        slot.is_marked = slot.is_recent = false;
    }
    const size_t kept = std::min(in_use, budget);
    threshold_ = bytes_ + std::max({kept / 2, shadow_bytes / 8, least_threshold});
    return forgets;
}

}  // namespace quietus::races
