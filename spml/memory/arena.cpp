#include "spml/memory/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "common/bits.h"
#include "common/descriptor.h"

namespace quietus::spml {
namespace {

// Smaller blocks keep their pages, as they are likely to be wanted again.
constexpr size_t largest_kept_block = 16 * mebibyte;

}  // namespace

struct alignas(line_pair) Arena::Header {
    size_t next;  // in a free list or a key's chain; 0 ends it
    uint64_t key;
    unsigned order;
    unsigned users;
    bool used_before;

    char* block() { return reinterpret_cast<char*>(this + 1); }
};

Arena::Header* Arena::header_at(size_t offset) { return reinterpret_cast<Header*>(at(offset)); }

Arena::Header* Arena::header_of(char* block) { return reinterpret_cast<Header*>(block) - 1; }

Arena::Header* Arena::take(size_t bytes) {
    if (bytes > end_) return nullptr;
    const unsigned order = std::bit_width(std::max(bytes, line_pair) - 1);
    if (free_by_order_[order] != 0) {
        Header* header = header_at(free_by_order_[order]);
        free_by_order_[order] = header->next;
        return header;
    }
    top_ = round_up(address_of(at(top_)), alignof(Header)) - address_of(this);
    const size_t size = sizeof(Header) + (size_t{1} << order);
    if (top_ + size > end_) return nullptr;
    Header* header = header_at(top_);
    header->order = order;
    top_ += size;
    return header;
}

void Arena::give_back(Header* header) {
    header->used_before = true;
    header->next = free_by_order_[header->order];
    free_by_order_[header->order] = offset_of(header->block()) - sizeof(Header);
}

char* Arena::allocate(size_t bytes) {
    const std::lock_guard guard(lock_);
    Header* header = take(bytes);
    return header != nullptr ? header->block() : nullptr;
}

void Arena::release(char* block) {
    const size_t size = size_t{1} << header_of(block)->order;
    if (size > largest_kept_block) {
        const size_t lead = round_up(address_of(block), page_size()) - address_of(block);
        madvise(block + lead, round_down(size - lead, page_size()), MADV_REMOVE);
    }
    const std::lock_guard guard(lock_);
    give_back(header_of(block));
}

char* Arena::attach(uint64_t key, size_t bytes) {
    const std::lock_guard guard(lock_);
    size_t& chain = by_key_[key % by_key_.size()];
    for (size_t offset = chain; offset != 0; offset = header_at(offset)->next) {
        if (header_at(offset)->key != key) continue;
        header_at(offset)->users++;
        return header_at(offset)->block();
    }
    Header* header = take(bytes);
    if (header == nullptr) return nullptr;
    if (header->used_before) std::memset(header->block(), 0, bytes);
    header->key = key;
    header->users = 1;
    header->next = chain;
    chain = offset_of(header->block()) - sizeof(Header);
    return header->block();
}

void Arena::detach(char* block) {
    const std::lock_guard guard(lock_);
    Header* header = header_of(block);
    if (--header->users != 0) return;
    size_t* link = &by_key_[header->key % by_key_.size()];
    while (header_at(*link) != header) link = &header_at(*link)->next;
    *link = header->next;
    give_back(header);
}

}  // namespace quietus::spml
