#include "spml/context.h"

#include <algorithm>

#include "spml/channel/ucx_path.h"
#include "spml/quick_operations.h"

namespace quietus::spml {

Context::Context(Fabric& fabric, Kind kind)
    : fabric_(fabric), kind_(kind), batches_atomics_(!fabric.atomics_use_ucx()) {
    if (kind == Kind::default_context && fabric.uses_ucx()) worker_ = &fabric.ucx_path().workers().first();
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
    return *worker_;
}

template <class Record>
void Context::start(int pe, const Record& record, Request* done, bool prefers_batch, bool follows_fence) {
    Worker& used = worker();
    const std::lock_guard guard(*used.ucx);
    const bool is_routed = fabric_.channels().uses_native();
    Request* sources = nullptr;
    if constexpr (std::is_same_v<Record, PutRecord>) {
        // While this call waits for room, another thread's await_sources may give the request up, to be deleted when
        // its parts are done. So the call holds a part of its own.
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
void Context::start_and_await(int pe, const Record& record, Blocking blocking, Switch others) {
    Request done;
    start(pe, record, blocking == Blocking::yes ? &done : nullptr);
    done.await(others);
}

// For an operation that needs no answer before it returns.
template <class Record>
void Context::issue(int pe, const Record& record, Blocking blocking) {
    if (!join_batch<Locking::fully>(pe, record)) start_and_await(pe, record, blocking, Switch::never);
}

// As in try_fetch, the answer arrives elsewhere. A large one would take too much room for that, and does not switch.
template <class RecordFor>
void Context::fetch(int pe, void* dest, size_t bytes, RecordFor record_for) {
    if (this_thread.task == nullptr || bytes > largest_record_data)
        return start_and_await(pe, record_for(dest), Blocking::yes, Switch::never);
    void* arrival = __builtin_alloca(bytes);
    if (const Joined joined = join_batch<Locking::fully>(pe, record_for(arrival))) {
        joined.await(pe);
    } else {
        start_and_await(pe, record_for(arrival), Blocking::yes, Switch::allowed);
    }
    copy(dest, arrival, bytes);
}

void Context::put(int pe, Address dest, const void* source, size_t bytes, Blocking blocking) {
    if (char* mapped = fabric_.direct(pe, dest, bytes)) return copy(mapped, source, bytes);
    issue(pe, PutRecord{dest, source, bytes}, blocking);
}

void Context::get(int pe, void* dest, Address source, size_t bytes, Blocking blocking) {
    if (const char* mapped = fabric_.direct(pe, source, bytes)) return copy(dest, mapped, bytes), acquire_fence();
    if (blocking == Blocking::no) return issue(pe, GetRecord{dest, source, bytes}, blocking);
    fetch(pe, dest, bytes, [&](void* arrival) { return GetRecord{arrival, source, bytes}; });
}

void Context::atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking) {
    if (char* mapped = direct_word(pe, dest, atomic)) return execute(mapped, atomic, fetched);
    if (fabric_.channels().atomics != ChannelChoice::Atomics::batched) {
        // Some builds of UCX get fetching and, or and xor wrong on some transports.
        const bool is_bitwise =
            atomic.op == AtomicOp::bit_and || atomic.op == AtomicOp::bit_or || atomic.op == AtomicOp::bit_xor;
        if (is_swap_loop(atomic.op) || (is_bitwise && fetched != nullptr))
            return update_by_compare_swap(pe, dest, atomic, fetched);
    }
    if (fetched == nullptr || blocking == Blocking::no)
        return issue(pe, AtomicRecord{dest, atomic, fetched}, Blocking::no);
    fetch(pe, fetched, atomic.width, [&](void* arrival) { return AtomicRecord{dest, atomic, arrival}; });
}

// It never switches: iterations that updated one word side by side would keep spoiling each other's attempts.
void Context::update_by_compare_swap(int pe, Address dest, const Atomic& atomic, void* fetched) {
    uint64_t seen = 0;
    for (uint64_t guess = 0;; guess = load_word(&seen, atomic.width)) {
        const Atomic swap{AtomicOp::compare_swap, atomic.width, result_of(atomic, guess), guess};
        start_and_await(pe, AtomicRecord{dest, swap, &seen}, Blocking::yes, Switch::never);
        if (load_word(&seen, atomic.width) == guess) break;
    }
    if (fetched != nullptr) std::memcpy(fetched, &seen, atomic.width);
}

void Context::put_signal(int pe, Address dest, const void* source, size_t bytes, Address word, const Atomic& signal,
                         Blocking blocking) {
    char* mapped_dest = fabric_.direct(pe, dest, bytes);
    char* mapped_word = direct_word(pe, word, signal);
    Request done;
    if (mapped_dest != nullptr) {
        copy(mapped_dest, source, bytes);
        full_fence();
    } else {
        // If the signal goes in a batch, the put joins it: a batch is applied in order, so no flush is needed between.
        const bool joins_signal = fabric_.channels().atomics == ChannelChoice::Atomics::batched;
        start(pe, PutRecord{dest, source, bytes}, blocking == Blocking::yes ? &done : nullptr, joins_signal);
        if (mapped_word != nullptr) complete({&pe, 1}, Switch::never), full_fence();
    }
    if (mapped_word != nullptr) {
        execute(mapped_word, signal, nullptr);
    } else {
        start(pe, AtomicRecord{word, signal, nullptr}, nullptr, false, mapped_dest == nullptr);
    }
    done.await(Switch::never);
}

// `whole(first, shape)` is the record of some blocks from `first` on, and `element(index)` that of one.
template <class Whole, class Element>
void Context::transfer_strided(int pe, const Strided& shape, Whole whole, Element element, Switch others) {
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
    done.await(others);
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
    transfer_strided(pe, shape, whole, element, Switch::never);
}

void Context::get_strided(int pe, void* dest, Address source, const Strided& shape) {
    auto* to = static_cast<char*>(dest);
    if (const char* mapped = fabric_.direct(pe, source, extent(shape.block, shape.count, shape.source_stride))) {
        copy_strided(to, mapped, shape);
        return acquire_fence();
    }
    const size_t bytes = shape.block * shape.count;
    if (this_thread.task == nullptr || bytes > largest_record_data)
        return fetch_strided(pe, to, source, shape, Switch::never);
    auto* arrival = static_cast<char*>(__builtin_alloca(bytes));
    fetch_strided(pe, arrival, source, {shape.block, shape.count, shape.block, shape.source_stride}, Switch::allowed);
    copy_strided(to, arrival, {shape.block, shape.count, shape.dest_stride, shape.block});
}

void Context::fetch_strided(int pe, char* dest, Address source, const Strided& shape, Switch others) {
    const auto element = [&](size_t index) {
        return GetRecord{dest + index * shape.dest_stride, source + index * shape.source_stride, shape.block};
    };
    const auto whole = [&](size_t first, const Strided& part) {
        return StridedGetRecord{dest + first * shape.dest_stride, element(first).source, part};
    };
    transfer_strided(pe, shape, whole, element, others);
}

void Context::complete(FunctionRef<bool(int)> chosen, Switch others) {
    Worker* used = worker_.load(std::memory_order_acquire);
    if (used == nullptr) return;
    // The next iteration may refill the source of a non-blocking put.
    if (others == Switch::allowed && this_thread.task != nullptr) used->await_sources();
    used->complete(BatchSender::Scope::operations, chosen, others);
}

void Context::complete_all(Switch others) { complete(every_pe, others); }

void Context::complete(std::span<const int> pes, Switch others) {
    const auto receives_for_one = [&](int receiver) {
        const Relays& relays = worker().sender.relays();
        return std::any_of(pes.begin(), pes.end(),
                           [&](int pe) { return receiver == pe || receiver == relays.receiver_for(pe); });
    };
    complete(receives_for_one, others);
}

void Context::fence() {
    Worker* used = worker_.load(std::memory_order_acquire);
    if (used != nullptr && used->has_unfinished_work()) {
        used->sender.note_fence();
        if (fabric_.channels().uses_native()) {
            const std::lock_guard guard(*used->ucx);
            used->router.fence();
        }
        // A later operation on the direct path would overtake what is on its way to a neighbour through UCX.
        if (fabric_.reaches_own_host_by_ucx())
            complete([this](int pe) { return fabric_.is_on_own_host(pe); }, Switch::never);
    }
    release_fence();
}

void Context::quiet() {
    complete(Switch::allowed);
    full_fence();
    switch_if_forced();
}

void Context::quiet(std::span<const int> pes) {
    complete(pes, Switch::allowed);
    full_fence();
    switch_if_forced();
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
