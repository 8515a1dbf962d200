// Puts, gets and atomics as records of a batch. Each takes the worker's lock.
#pragma once

#include <mutex>

#include "spml/batch_sender.h"
#include "spml/copy.h"

namespace quietus::spml {

// Whether a call returns only when its local buffer may be used.
enum class Blocking : bool { no, yes };

class BatchedOperations {
public:
    BatchedOperations(UcxWorker& worker, BatchSender& sender) : worker_(worker), sender_(sender) {}

    [[gnu::always_inline]] void put(int pe, Address dest, const void* source, size_t bytes, Blocking blocking) {
        if (bytes > largest_record_data) return put_bulk(pe, dest, static_cast<const char*>(source), bytes, blocking);
        const size_t size = word + round_up(bytes, word);
        const std::lock_guard guard(worker_);
        char* record = claim(sender_.reserve(pe, size, 0), size);
        store_bytes(record + size - word, uint64_t{0});
        store_bytes(record, Head::of(RecordKind::put, bytes, dest));
        copy(record + word, source, bytes);
    }

    [[gnu::always_inline]] void get(int pe, void* dest, Address source, size_t bytes, Blocking blocking) {
        if (bytes > largest_record_data) return get_bulk(pe, static_cast<char*>(dest), source, bytes, blocking);
        worker_.lock();
        Link& link = sender_.reserve(pe, word, bytes);
        store_bytes(claim(link, word), Head::of(RecordKind::get, bytes, source));
        BatchSender::expect(link, {static_cast<char*>(dest), static_cast<uint32_t>(bytes), 1, 0});
        unlock(link, blocking);
    }

    // `fetched` may be null.
    [[gnu::always_inline]] void atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking) {
        const bool compares = atomic.op == AtomicOp::compare_swap;
        const size_t size = compares ? 3 * word : 2 * word;
        worker_.lock();
        Link& link = sender_.reserve(pe, size, fetched != nullptr ? atomic.width : 0);
        char* record = claim(link, size);
        store_bytes(record, Head::of(RecordKind::atomic, atomic_code(atomic, fetched != nullptr), dest));
        store_bytes(record + word, atomic.operand);
        if (compares) store_bytes(record + 2 * word, atomic.expected);
        if (fetched != nullptr) BatchSender::expect(link, {static_cast<char*>(fetched), atomic.width, 1, 0});
        unlock(link, blocking);
    }

    // Blocks are at most largest_record_data.
    void put_strided(int pe, Address dest, const char* source, const Strided& shape);
    void get_strided(int pe, char* dest, Address source, const Strided& shape);

private:
    static char* claim(Link& link, size_t size) { return std::exchange(link.cursor, link.cursor + size); }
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
