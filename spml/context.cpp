#include "spml/context.h"

#include <algorithm>

namespace quietus::spml {

Context::Context(Fabric& fabric, Kind kind) : fabric_(fabric), kind_(kind) {
    if (kind == Kind::default_context && fabric.transport() != nullptr)
        worker_ = &fabric.transport()->workers().first();
}

Context::~Context() {
    if (kind_ == Kind::user && worker_ != nullptr) fabric_.transport()->workers().release(*worker_);
}

Worker& Context::acquire_worker() {
    WorkerPool& pool = fabric_.transport()->workers();
    Worker& acquired = pool.acquire();
    Worker* earlier = nullptr;
    if (worker_.compare_exchange_strong(earlier, &acquired)) return acquired;
    pool.release(acquired);
    return *earlier;
}

void Context::put_strided(int pe, Address dest, const void* source, const Strided& shape) {
    const auto* from = static_cast<const char*>(source);
    if (char* mapped = fabric_.direct(pe, dest, extent(shape.block, shape.count, shape.dest_stride))) {
        return copy_strided(mapped, from, shape);
    }
    if (shape.block <= largest_record_data && batches(0)) return worker().batched.put_strided(pe, dest, from, shape);
    for (size_t i = 0; i < shape.count; i++) {
        put(pe, dest + i * shape.dest_stride, from + i * shape.source_stride, shape.block, Blocking::yes);
    }
}

void Context::get_strided(int pe, void* dest, Address source, const Strided& shape) {
    auto* to = static_cast<char*>(dest);
    if (const char* mapped = fabric_.direct(pe, source, extent(shape.block, shape.count, shape.source_stride))) {
        copy_strided(to, mapped, shape);
        return acquire_fence();
    }
    if (shape.block <= largest_record_data && batches(0)) return worker().batched.get_strided(pe, to, source, shape);
    for (size_t i = 0; i < shape.count; i++) {
        get(pe, to + i * shape.dest_stride, source + i * shape.source_stride, shape.block, Blocking::no);
    }
    quiet({&pe, 1});
}

bool Context::keeps_order(int pe) const {
    return fabric_.batch_mode() == BatchMode::on && !fabric_.atomics_use_ucx() && !fabric_.is_on_own_host(pe);
}

void Context::complete(FunctionRef<bool(int)> chosen) {
    if (Worker* used = worker_.load(std::memory_order_acquire)) used->complete(BatchSender::Scope::operations, chosen);
}

void Context::fence() {
    if (Worker* used = worker_.load(std::memory_order_acquire)) used->sender.note_fence();
    complete([this](int pe) { return !keeps_order(pe); });
    release_fence();
}

void Context::fence(int pe) {
    if (!keeps_order(pe)) quiet({&pe, 1});
}

void Context::quiet() {
    complete();
    full_fence();
}

void Context::quiet(std::span<const int> pes) {
    complete([&](int receiver) {
        const Network& network = fabric_.transport()->network();
        return std::any_of(pes.begin(), pes.end(),
                           [&](int pe) { return receiver == pe || receiver == network.gateway(pe); });
    });
    full_fence();
}

void Context::send_now() {
    Worker* used = worker_.load(std::memory_order_acquire);
    if (used == nullptr || !used->sender.has_open_batches()) return;
    const std::lock_guard guard(*used->ucx);
    used->sender.send_open_batches();
}

}  // namespace quietus::spml
