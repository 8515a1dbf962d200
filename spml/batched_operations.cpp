#include "spml/batched_operations.h"

#include <algorithm>

namespace quietus::spml {
namespace {

constexpr size_t largest_bulk = gibibyte;

char* write_strided_head(char* record, RecordKind kind, Address address, size_t block, size_t stride, size_t count) {
    store_bytes(record, Head::of(kind, block, address));
    store_bytes(record + word, stride);
    store_bytes(record + 2 * word, count);
    return record + 3 * word;
}

}  // namespace

void BatchedOperations::send_and_await(Link& link) {
    const Ticket ticket = sender_.send_now(link);
    worker_.unlock();
    ticket.await();
}

void BatchedOperations::put_bulk(int pe, Address dest, const char* source, size_t bytes, Blocking blocking) {
    for (size_t done = 0, size = 0; done < bytes; done += size) {
        size = std::min(bytes - done, largest_bulk);
        BulkPut put(pe);
        worker_.lock();
        sender_.bulk_put(pe, dest + done, source + done, size, blocking == Blocking::yes ? &put : nullptr);
        worker_.unlock();
        if (blocking == Blocking::yes) put.await();
    }
}

void BatchedOperations::get_bulk(int pe, char* dest, Address source, size_t bytes, Blocking blocking) {
    Ticket last{};
    for (size_t done = 0, size = 0; done < bytes; done += size) {
        size = std::min(bytes - done, largest_bulk);
        const std::lock_guard guard(worker_);
        last = sender_.bulk_get(pe, source + done, dest + done, size);
    }
    if (blocking == Blocking::yes) last.await();
}

void BatchedOperations::put_strided(int pe, Address dest, const char* source, const Strided& shape) {
    for (size_t done = 0, count = 0; done < shape.count; done += count) {
        count = std::min(shape.count - done, largest_record_data / shape.block);
        const size_t size = 3 * word + round_up(count * shape.block, word);
        const std::lock_guard guard(worker_);
        char* record = claim(sender_.reserve(pe, size, 0), size);
        store_bytes(record + size - word, uint64_t{0});
        char* data = write_strided_head(record, RecordKind::put_strided, dest + done * shape.dest_stride, shape.block,
                                        shape.dest_stride, count);
        copy_strided(data, source + done * shape.source_stride, {shape.block, count, shape.block, shape.source_stride});
    }
}

void BatchedOperations::get_strided(int pe, char* dest, Address source, const Strided& shape) {
    for (size_t done = 0, count = 0; done < shape.count; done += count) {
        count = std::min(shape.count - done, largest_record_data / shape.block);
        worker_.lock();
        Link& link = sender_.reserve(pe, 3 * word, count * shape.block);
        write_strided_head(claim(link, 3 * word), RecordKind::get_strided, source + done * shape.source_stride,
                           shape.block, shape.source_stride, count);
        BatchSender::expect(link, {dest + done * shape.dest_stride, static_cast<uint32_t>(shape.block),
                                   static_cast<uint32_t>(count), shape.dest_stride});
        unlock(link, done + count == shape.count ? Blocking::yes : Blocking::no);
    }
}

}  // namespace quietus::spml
