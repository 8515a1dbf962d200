#include "spml/memory/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "common/base/bits.h"
#include "common/ending/failure.h"
#include "common/system/resources.h"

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

void fail_on_full_table() {
    fail("the table that the PEs of this host share is full; raise %s", limit_on_shared_memory());
}

void Arena::catch_up() {
    const size_t extent = records_.extent;
    if (!memory_.set_accessible(0, extent))
        fail("cannot map the table that the PEs of this host share: %s", strerror(errno));
    accessible_ = extent;
}

Arena::Header* Arena::header_at(size_t offset) { return reinterpret_cast<Header*>(at(offset)); }

Arena::Header* Arena::header_of(char* block) { return reinterpret_cast<Header*>(block) - 1; }

Arena::Header* Arena::take(size_t bytes) {
    if (bytes > memory_.size()) return nullptr;
    const unsigned order = std::bit_width(std::max(bytes, line_pair) - 1);
    if (records_.free_by_order[order] != 0) {
        Header* header = header_at(records_.free_by_order[order]);
        records_.free_by_order[order] = header->next;
        return header;
    }
    const size_t start = round_up(records_.top, alignof(Header));
    const size_t end = start + sizeof(Header) + (size_t{1} << order);
    if (end > memory_.size()) return nullptr;
    records_.top = end;
    if (end > records_.extent) records_.extent = std::min(round_up(end, mebibyte), memory_.size());
    Header* header = header_at(start);
    header->order = order;
    return header;
}

void Arena::give_back(Header* header) {
    header->used_before = true;
    header->next = records_.free_by_order[header->order];
    records_.free_by_order[header->order] = offset_of(header->block()) - sizeof(Header);
}

char* Arena::allocate(size_t bytes) {
    const std::lock_guard guard(records_.lock);
    note_taking_over();
    Header* header = take(bytes);
    return header != nullptr ? header->block() : nullptr;
}

void Arena::release(char* block) {
    const size_t size = size_t{1} << header_of(block)->order;
    if (size > largest_kept_block) {
        const size_t lead = round_up(address_of(block), page_size()) - address_of(block);
        madvise(block + lead, round_down(size - lead, page_size()), MADV_REMOVE);
    }
    const std::lock_guard guard(records_.lock);
    give_back(header_of(block));
}

char* Arena::attach(uint64_t key, size_t bytes) {
    const std::lock_guard guard(records_.lock);
    note_taking_over();
    size_t& chain = records_.by_key[key % records_.by_key.size()];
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
    const std::lock_guard guard(records_.lock);
    Header* header = header_of(block);
    if (--header->users != 0) return;
    size_t* link = &records_.by_key[header->key % records_.by_key.size()];
    while (header_at(*link) != header) link = &header_at(*link)->next;
    *link = header->next;
    give_back(header);
}

}  // namespace quietus::spml
