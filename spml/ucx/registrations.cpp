#include "spml/ucx/registrations.h"

#include <algorithm>
#include <bit>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "spml/ucx/pinning.h"

namespace quietus::spml {
namespace {

constexpr size_t first_piece = 2 * mebibyte;
constexpr size_t doublings = std::countr_zero(Piece::largest / first_piece);
// Programs run a few bytes past their blocks.
constexpr size_t tolerated_overrun = 4 * kibibyte;

size_t table_entries(const Machine& machine) {
    const Address last = Address::of(heap_segment, machine.board().heap_size + Piece::largest);
    return round_up(Piece::around(last).index + 1, keys_per_read);
}

[[noreturn]] void fail_to_register(size_t bytes) {
    if (!fits_lock_limit(bytes)) fail_on_lock_limit(bytes, "the symmetric memory");
    fail("UCX cannot register %s of symmetric memory; SHMEM_BATCH=on does without", readable_size(bytes).c_str());
}

}  // namespace

Piece Piece::around(Address address) {
    if (address.segment() != heap_segment)
        return {address.segment(), Address::of(address.segment(), 0), largest_segment};
    const size_t offset = address.offset();
    if (offset >= largest) return {max_segments + doublings + offset / largest, {round_down(offset, largest)}, largest};
    const size_t start = std::bit_floor(offset / first_piece) * first_piece;
    return {max_segments + std::bit_width(offset / first_piece), {start}, std::max(start, first_piece)};
}

uint64_t KeyEntry::digest() const {
    uint64_t sum = mix(mix(base, size), generation);
    for (size_t at = 0; at < key.size(); at += sizeof sum) sum = mix(sum, load_bytes<uint64_t>(&key[at]));
    return sum;
}

Registrations::Registrations(UcxContext& context, const Machine& machine, const Memory& memory)
    : context_(context),
      machine_(machine),
      memory_(memory),
      pieces_(table_entries(machine)),
      table_(Mapping::zeroed(pieces_.size() * sizeof(KeyEntry))),
      table_memory_(table_ ? context.try_register(table_.data(), table_.size()) : nullptr) {
    if (table_memory_ == nullptr) fail_to_register(pieces_.size() * sizeof(KeyEntry));
    context.registrations = this;
}

Registrations::~Registrations() {
    for (const Registered& piece : pieces_) context_.deregister(piece.memory);
    context_.deregister(table_memory_);
}

std::string Registrations::contact() const {
    return std::string(bytes_of(address_of(table_.data()))) + context_.packed_key(table_memory_);
}

void Registrations::register_piece(const Piece& piece, size_t bytes_to_come) {
    const Span segment = memory_.own().segments[piece.start.segment()];
    const size_t size = std::min(piece.size, segment.size - piece.start.offset());
    KeyEntry entry{0, address_of(segment.base) + piece.start.offset(), size, ++generations_, {}};
    Registered& registered = pieces_[piece.index];
    if (size != 0) {
        registered.memory = context_.try_register(segment.base + piece.start.offset(), size);
        if (registered.memory == nullptr) fail_to_register(std::max(size, bytes_to_come));
        // On an older kernel the range has just been hidden from forked children, which shared memory does not need.
        if (is_shared(piece.start.segment())) madvise(segment.base + piece.start.offset(), size, MADV_DOFORK);
        const std::string key = context_.packed_key(registered.memory);
        if (key.size() > entry.key.size()) fail("UCX has too many devices for one key; name fewer in UCX_NET_DEVICES");
        key.copy(entry.key.data(), key.size());
    }
    entry.checksum = entry.digest();
    store_bytes(table_.data() + piece.index * sizeof entry, entry);
    registered.generation = entry.generation;
}

bool Registrations::is_shared(unsigned segment) const {
    return segment == heap_segment || machine_.members()[machine_.own_index()].files[segment] >= 0;
}

bool Registrations::pinning_breaks_fork() const { return context_.pins_memory() && !fork_copies_pinned_pages(); }

bool Registrations::may_register_globals() const {
    for (unsigned segment = heap_segment + 1; pinning_breaks_fork() && segment < max_segments; segment++) {
        if (memory_.own().segments[segment].size != 0 && !is_shared(segment)) return false;
    }
    return true;
}

void Registrations::register_globals() {
    is_active_ = true;
    for (unsigned segment = heap_segment + 1; segment < max_segments; segment++) {
        register_piece(Piece::around(Address::of(segment, 0)), 0);
    }
}

void Registrations::register_heap(size_t offset, size_t bytes) {
    if (!is_active_) return;
    const size_t end = std::min(offset + bytes + tolerated_overrun, memory_.own().segments[heap_segment].size);
    while (offset < end) {
        const Piece piece = Piece::around({offset});
        if (generation(piece.index) == 0) register_piece(piece, round_up(end - piece.start.offset(), piece.size));
        offset = piece.start.offset() + piece.size;
    }
}

HeapRange Registrations::deregister_heap(HeapRange hole) {
    if (!is_active_) return hole;
    const Piece below = Piece::around({hole.offset + tolerated_overrun - 1});
    const size_t first = hole.offset == 0 ? 0 : below.start.offset() + below.size;
    size_t end = first;
    for (Piece piece = Piece::around({end}); end + piece.size <= hole.end(); piece = Piece::around({end})) {
        pieces_[piece.index].generation = 0;
        context_.deregister(std::exchange(pieces_[piece.index].memory, nullptr));
        end += piece.size;
    }
    if (!context_.pins_memory()) return hole;
    return end != first ? HeapRange{first, end - first} : HeapRange{hole.offset, 0};
}

size_t Registrations::within_piece(const void* buffer, size_t bytes) const {
    const std::optional<Address> address = memory_.own().find(buffer, 1);
    if (!context_.pins_memory() || !address) return bytes;
    const Piece piece = Piece::around(*address);
    if (generation(piece.index) == 0) return bytes;
    return std::min(bytes, piece.start.offset() + piece.size - address->offset());
}

bool Registrations::is_shared_by_neighbours(const void* buffer) const {
    if (address_of(buffer) - address_of(&machine_.board()) < machine_.board().table_size) return true;
    for (int member = 0; member < machine_.size(); member++) {
        if (member != machine_.own_index() && memory_.view(member).find(buffer, 1)) return true;
    }
    return false;
}

bool Registrations::may_be_registered(const void* buffer, size_t bytes) const {
    if (!context_.pins_memory() || bytes <= largest_copied) return true;
    const std::optional<Address> address = memory_.own().find(buffer, bytes);
    if (address && generation(Piece::around(*address).index) != 0) return within_piece(buffer, bytes) == bytes;
    if (pinning_breaks_fork() || is_shared_by_neighbours(buffer)) return false;
    // The registration stays in UCX's cache, where the transfer finds it.
    MemoryHandle* trial = context_.try_register(buffer, bytes);
    context_.deregister(trial);
    return trial != nullptr;
}

}  // namespace quietus::spml
