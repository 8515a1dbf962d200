#include "spml/context.h"

#include <algorithm>

#include "spml/channel/ucx_path.h"

namespace quietus::spml {

Context::Context(Fabric& fabric, Kind kind) : fabric_(fabric), kind_(kind) {
    if (kind != Kind::default_context || !fabric.uses_ucx()) return;
    worker_ = &fabric.ucx_path().workers().first();
    sender_ = &worker_.load()->sender;
}

Context::~Context() {
    if (kind_ == Kind::user && worker_ != nullptr) fabric_.ucx_path().workers().release(*worker_);
}

Worker& Context::worker() {
    Worker* used = worker_.load(std::memory_order_acquire);
    if (used != nullptr) return *used;
    WorkerPool& pool = fabric_.ucx_path().workers();
    Worker& acquired = pool.acquire();
    if (!worker_.compare_exchange_strong(used, &acquired)) pool.release(acquired);
    sender_ = &worker_.load()->sender;
    return *worker_;
}

template <class Record>
void Context::start(int pe, const Record& record, Request* done, bool prefers_batch, bool follows_fence) {
    Worker& used = worker();
    const std::lock_guard guard(*used.ucx);
    const bool is_routed = fabric_.channels().uses_native();
    Request* sources = nullptr;
    if constexpr (std::is_same_v<Record, PutRecord>) {
        // A part of its own keeps it alive while this call waits for room.
        if (done == nullptr && (is_routed || record.bytes > largest_record_data))
            (done = sources = used.lent_sources.get())->add_part(pe);
    }
    if (is_routed) {
        prefers_batch |= in_batch_session_.load(std::memory_order_relaxed);
        used.router.issue(pe, record, done, {prefers_batch, follows_fence});
    } else {
        used.sender.issue(pe, record, done, MayWait::yes);
    }
    if (sources != nullptr) sources->finish_part();
}

template <class Record>
void Context::start_and_await(int pe, const Record& record, Blocking blocking) {
    Request done;
    start(pe, record, blocking == Blocking::yes ? &done : nullptr);
    done.await();
}

void Context::issue(int pe, const PutRecord& put, Blocking blocking) { start_and_await(pe, put, blocking); }

void Context::issue(int pe, const GetRecord& get, Blocking blocking) { start_and_await(pe, get, blocking); }

void Context::issue_atomic(int pe, const AtomicRecord& record, Blocking blocking) {
    const AtomicOp op = record.atomic.op;
    const bool is_bitwise = op == AtomicOp::bit_and || op == AtomicOp::bit_or || op == AtomicOp::bit_xor;
    // Some builds of UCX get fetching and, or and xor wrong on some transports.
    const bool ucx_lacks_it = is_swap_loop(op) || (is_bitwise && record.fetched != nullptr);
    if (ucx_lacks_it && fabric_.channels().atomics != ChannelChoice::Atomics::batched)
        return update_by_compare_swap(pe, record);
    start_and_await(pe, record, record.fetched != nullptr ? blocking : Blocking::no);
}

void Context::update_by_compare_swap(int pe, const AtomicRecord& record) {
    const Atomic& atomic = record.atomic;
    uint64_t seen = 0;
    for (uint64_t guess = 0;; guess = load_word(&seen, atomic.width)) {
        const Atomic swap{AtomicOp::compare_swap, atomic.width, result_of(atomic, guess), guess};
        start_and_await(pe, AtomicRecord{record.dest, swap, &seen}, Blocking::yes);
        if (load_word(&seen, atomic.width) == guess) break;
    }
    if (record.fetched != nullptr) std::memcpy(record.fetched, &seen, atomic.width);
}

void Context::put_signal(int pe, const PutRecord& put, const AtomicRecord& signal, Blocking blocking) {
    char* mapped_dest = fabric_.direct(pe, put.dest, put.bytes);
    char* mapped_word = direct_word(pe, signal.dest, signal.atomic);
    Request done;
    if (mapped_dest != nullptr) {
        copy(mapped_dest, put.source, put.bytes);
        full_fence();
    } else {
        // A signal in a batch needs the target's CPU anyway, and the batch then keeps the order for nothing.
        const bool joins_signal = fabric_.channels().atomics == ChannelChoice::Atomics::batched;
        start(pe, put, blocking == Blocking::yes ? &done : nullptr, joins_signal);
        if (mapped_word != nullptr) quiet({&pe, 1});
    }
    if (mapped_word != nullptr) {
        execute(mapped_word, signal.atomic, nullptr);
    } else {
        start(pe, signal, nullptr, false, mapped_dest == nullptr);
    }
    done.await();
}

// `whole(first, shape)` is the record of some blocks from `first` on, and `element(index)` that of one.
template <class Whole, class Element>
void Context::transfer_strided(int pe, const Strided& shape, Whole whole, Element element) {
    Worker& used = worker();
    used.ucx->lock();
    const bool is_batched = shape.block <= largest_record_data && used.router.would_batch(pe, shape.count);
    used.ucx->unlock();
    const size_t step = is_batched ? largest_record_data / shape.block : 1;
    Request done;
    for (size_t first = 0; first < shape.count; first += step) {
        const size_t count = std::min(shape.count - first, step);
        if (is_batched) {
            // Batches complete in order, so only the last record of a get need be awaited.
            const auto record = whole(first, Strided{shape.block, count, shape.dest_stride, shape.source_stride});
            start(pe, record, record.reply_size() == 0 || first + count == shape.count ? &done : nullptr);
        } else {
            start(pe, element(first), &done);
        }
    }
    done.await();
}

void Context::put_strided(int pe, Address dest, const void* source, const Strided& shape) {
    const auto* from = static_cast<const char*>(source);
    if (char* mapped = fabric_.direct(pe, dest, extent(shape.block, shape.count, shape.dest_stride))) {
        return copy_strided(mapped, from, shape);
    }
    const auto element = [&](size_t index) {
        return PutRecord{dest + index * shape.dest_stride, from + index * shape.source_stride, shape.block};
    };
    const auto whole = [&](size_t first, const Strided& part) {
        return StridedPutRecord{element(first).dest, from + first * shape.source_stride, part};
    };
    transfer_strided(pe, shape, whole, element);
}

void Context::get_strided(int pe, void* dest, Address source, const Strided& shape) {
    auto* to = static_cast<char*>(dest);
    if (const char* mapped = fabric_.direct(pe, source, extent(shape.block, shape.count, shape.source_stride))) {
        copy_strided(to, mapped, shape);
        return acquire_fence();
    }
    const auto element = [&](size_t index) {
        return GetRecord{to + index * shape.dest_stride, source + index * shape.source_stride, shape.block};
    };
    const auto whole = [&](size_t first, const Strided& part) {
        return StridedGetRecord{to + first * shape.dest_stride, element(first).source, part};
    };
    transfer_strided(pe, shape, whole, element);
}

void Context::complete(FunctionRef<bool(int)> chosen) {
    if (Worker* used = worker_.load(std::memory_order_acquire)) used->complete(BatchSender::Scope::operations, chosen);
}

void Context::complete_on_worker() { complete(every_pe); }

void Context::fence() {
    Worker* used = worker_.load(std::memory_order_acquire);
    if (used != nullptr && used->has_unfinished_work()) {
        used->sender.note_fence();
        if (fabric_.channels().uses_native()) {
            const std::lock_guard guard(*used->ucx);
            used->router.fence();
        }
        // What takes the direct path cannot be held back.
        if (fabric_.reaches_own_host_by_ucx()) complete([this](int pe) { return fabric_.is_on_own_host(pe); });
    }
    release_fence();
}

void Context::quiet() {
    complete();
    full_fence();
}

void Context::quiet(std::span<const int> pes) {
    complete([&](int receiver) {
        const Relays& relays = worker().sender.relays();
        return std::any_of(pes.begin(), pes.end(),
                           [&](int pe) { return receiver == pe || receiver == relays.receiver_for(pe); });
    });
    full_fence();
}

void Context::complete_locally() {
    if (Worker* used = worker_.load(std::memory_order_acquire)) used->await_sources();
}

void Context::send_now() {
    Worker* used = worker_.load(std::memory_order_acquire);
    if (used == nullptr || !used->sender.has_open_batches()) return;
    const std::lock_guard guard(*used->ucx);
    used->sender.send_open_batches();
}

}  // namespace quietus::spml
