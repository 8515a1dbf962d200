// The operations, each with the record that stands for it in a batch.
#pragma once

#include <string_view>

#include "spml/batch/format.h"
#include "spml/batch/link.h"
#include "spml/memory/copy.h"

namespace quietus::spml {

struct PutRecord {
    Address dest;
    const void* source;
    size_t bytes;

    size_t size() const { return word + round_up(bytes, word); }
    static size_t reply_size() { return 0; }
    [[gnu::always_inline]] void write(char* record, Link& /*link*/) const {
        store_bytes(record + size() - word, uint64_t{0});
        store_bytes(record, Head::of(RecordKind::put, bytes, dest));
        copy(record + word, source, bytes);
    }
};

struct GetRecord {
    void* dest;
    Address source;
    size_t bytes;

    static size_t size() { return word; }
    size_t reply_size() const { return bytes; }
    [[gnu::always_inline]] void write(char* record, Link& link) const {
        store_bytes(record, Head::of(RecordKind::get, bytes, source));
        link.expect({static_cast<char*>(dest), static_cast<uint32_t>(bytes), 1, 0});
    }
};

struct AtomicRecord {
    Address dest;
    Atomic atomic;
    void* fetched;  // may be null

    bool compares() const { return atomic.op == AtomicOp::compare_swap; }
    size_t size() const { return compares() ? 3 * word : 2 * word; }
    size_t reply_size() const { return fetched != nullptr ? atomic.width : 0; }
    [[gnu::always_inline]] void write(char* record, Link& link) const {
        store_bytes(record, Head::of(RecordKind::atomic, atomic_code(atomic, fetched != nullptr), dest));
        store_bytes(record + word, atomic.operand);
        if (compares()) store_bytes(record + 2 * word, atomic.expected);
        if (fetched != nullptr) link.expect({static_cast<char*>(fetched), atomic.width, 1, 0});
    }
};

inline constexpr size_t strided_head = 3 * word;

inline void write_strided_head(char* record, Head head, size_t stride, size_t count) {
    store_bytes(record, head);
    store_bytes(record + word, stride);
    store_bytes(record + 2 * word, count);
}

// The blocks of one strided record together are at most largest_record_data.
struct StridedPutRecord {
    Address dest;
    const char* source;
    Strided shape;

    size_t size() const { return strided_head + round_up(shape.count * shape.block, word); }
    static size_t reply_size() { return 0; }
    void write(char* record, Link& /*link*/) const {
        store_bytes(record + size() - word, uint64_t{0});
        write_strided_head(record, Head::of(RecordKind::put_strided, shape.block, dest), shape.dest_stride,
                           shape.count);
        copy_strided(record + strided_head, source, {shape.block, shape.count, shape.block, shape.source_stride});
    }
};

struct StridedGetRecord {
    char* dest;
    Address source;
    Strided shape;

    static size_t size() { return strided_head; }
    size_t reply_size() const { return shape.count * shape.block; }
    void write(char* record, Link& link) const {
        write_strided_head(record, Head::of(RecordKind::get_strided, shape.block, source), shape.source_stride,
                           shape.count);
        link.expect({dest, static_cast<uint32_t>(shape.block), static_cast<uint32_t>(shape.count), shape.dest_stride});
    }
};

struct MessageRecord {
    uint64_t tag;
    std::string_view text;

    size_t size() const { return 2 * word + round_up(text.size(), word); }
    void write(char* record, Link& /*link*/) const {
        store_bytes(record + size() - word, uint64_t{0});
        store_bytes(record, Head::of(RecordKind::message, text.size(), {}));
        store_bytes(record + word, tag);
        copy(record + 2 * word, text.data(), text.size());
    }
};

}  // namespace quietus::spml
