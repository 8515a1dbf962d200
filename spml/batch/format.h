// Batches on the wire. Both ends run the same library on the same kind of processor, so nothing is converted.
#pragma once

#include <cstddef>
#include <cstdint>

#include "spml/memory/address.h"
#include "spml/memory/atomic.h"

namespace quietus::spml {

inline constexpr unsigned request_message_id = 0;
inline constexpr unsigned reply_message_id = 1;

enum class PayloadKind : uint8_t {
    records,
    bulk_put,  // the payload goes to `address`
    bulk_get,  // the reply is the `length` bytes at `address`
    message,   // one too long for a record; `address` is its tag
    calls,     // a packet of remote calls for `target`; `address` is its epoch
    credit,    // `target` may send the source `address` more bytes of remote calls
};

// The active message's header. A reply has one too, with the sequence number that it answers; it also says that every
// earlier batch was applied.
struct MessageHeader {
    uint64_t sequence;  // from 1, for each pair of sending worker and receiving PE
    int32_t source;
    uint8_t worker;
    PayloadKind kind;
    uint8_t wants_reply;
    uint8_t may_overtake;  // a bulk put with no fence since the one before it
    uint64_t job;          // the port of a PE that has died may have passed to another job
    // Batches of records do not send the rest.
    uint64_t address;
    uint32_t length;
    int32_t target;
};
inline constexpr size_t short_header = offsetof(MessageHeader, address);

// A record is a head word and what its kind adds, padded to whole words. What records fetch comes back end to end.
enum class RecordKind : uint8_t {
    put,          // the data
    get,          // nothing
    put_strided,  // the stride, the count, the blocks; `length` is one block's
    get_strided,  // the stride, the count
    atomic,       // the operand, and for compare-swap the expected value; `length` is an atomic_code
    select,       // nothing; the address is the PE, on the receiver's host, that the next records are for
    message,      // a tag, the data
};

inline constexpr size_t word = sizeof(uint64_t);
inline constexpr unsigned kind_bits = 4;
inline constexpr unsigned length_bits = 64 - address_bits - kind_bits;
inline constexpr size_t largest_record_data = 8 * kibibyte;
inline constexpr size_t largest_batch = 64 * kibibyte;

static_assert(largest_record_data < size_t{1} << length_bits);

struct Head {
    uint64_t bits;

    static Head of(RecordKind kind, size_t length, Address address) {
        return {static_cast<uint64_t>(kind) | length << kind_bits | address.bits << (kind_bits + length_bits)};
    }
    RecordKind kind() const { return static_cast<RecordKind>(bits % (1U << kind_bits)); }
    bool is(RecordKind kind, size_t length) const {
        return bits % (1U << (kind_bits + length_bits)) == of(kind, length, {}).bits;
    }
    size_t length() const { return (bits >> kind_bits) % (1U << length_bits); }
    Address address() const { return {bits >> (kind_bits + length_bits)}; }
};

inline constexpr size_t atomic_op_mask = 15;
inline constexpr size_t atomic_is_wide = 16;
inline constexpr size_t atomic_fetches = 32;

inline size_t atomic_code(const Atomic& atomic, bool fetches) {
    return static_cast<size_t>(atomic.op) | (atomic.width == 8 ? atomic_is_wide : 0) | (fetches ? atomic_fetches : 0);
}

}  // namespace quietus::spml
