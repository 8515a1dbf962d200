// Puts, gets and atomics as records of a batch. Each takes the worker's lock.
#pragma once

#include <mutex>

#include "spml/batch_sender.h"
#include "spml/copy.h"

namespace quietus::spml {

// Whether a call returns only when its local buffer may be used.
enum class Blocking : bool { no, yes };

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
        BatchSender::expect(link, {static_cast<char*>(dest), static_cast<uint32_t>(bytes), 1, 0});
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
        if (fetched != nullptr) BatchSender::expect(link, {static_cast<char*>(fetched), atomic.width, 1, 0});
    }
};

class BatchedOperations {
public:
    BatchedOperations(UcxWorker& worker, BatchSender& sender) : worker_(worker), sender_(sender) {}

    [[gnu::always_inline]] void put(int pe, Address dest, const void* source, size_t bytes, Blocking blocking) {
        if (bytes > largest_record_data) return put_bulk(pe, dest, static_cast<const char*>(source), bytes, blocking);
        append(pe, PutRecord{dest, source, bytes}, Blocking::no);
    }

    [[gnu::always_inline]] void get(int pe, void* dest, Address source, size_t bytes, Blocking blocking) {
        if (bytes > largest_record_data) return get_bulk(pe, static_cast<char*>(dest), source, bytes, blocking);
        append(pe, GetRecord{dest, source, bytes}, blocking);
    }

    // `fetched` may be null.
    [[gnu::always_inline]] void atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking) {
        append(pe, AtomicRecord{dest, atomic, fetched}, blocking);
    }

    // The usual case within a stream of small operations: a batch is open, and nobody else wants the worker.
    template <class Record>
    [[gnu::always_inline]] bool try_append(int pe, const Record& record) {
        UcxWorker& worker = worker_;
        if (!worker.try_lock_cheaply()) return false;
        Link* link = sender_.try_reserve(worker.network().gateway(pe), pe, record.size() + record.reply_size());
        if (link != nullptr) record.write(claim(*link, record.size()), *link);
        worker.unlock_cheaply();
        return link != nullptr;
    }

    // Blocks are at most largest_record_data.
    void put_strided(int pe, Address dest, const char* source, const Strided& shape);
    void get_strided(int pe, char* dest, Address source, const Strided& shape);

private:
    static char* claim(Link& link, size_t size) { return std::exchange(link.cursor, link.cursor + size); }
    template <class Record>
    [[gnu::always_inline]] void append(int pe, const Record& record, Blocking blocking) {
        worker_.lock();
        Link& link = sender_.reserve(pe, record.size(), record.reply_size());
        record.write(claim(link, record.size()), link);
        unlock(link, blocking);
    }
    void unlock(Link& link, Blocking blocking) {
        if (blocking == Blocking::yes) return send_and_await(link);
        worker_.unlock();
    }
    void send_and_await(Link& link);
    void put_bulk(int pe, Address dest, const char* source, size_t bytes, Blocking blocking);
    void get_bulk(int pe, char* dest, Address source, size_t bytes, Blocking blocking);

    UcxWorker& worker_;
    BatchSender& sender_;
};

}  // namespace quietus::spml
