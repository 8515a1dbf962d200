#include "spml/native_operations.h"

#include <algorithm>

#include "common/failure.h"

namespace quietus::spml {
namespace {

constexpr uint64_t operations_per_flush = 4096;

// UCX may read the operand, and write the reply, until the operation completes.
template <class Base>
struct AtomicRequest : Base {
    using Base::Base;
    uint64_t operand = 0;
    uint64_t discarded = 0;
};

ucp_atomic_op_t ucx_op(AtomicOp op) {
    switch (op) {
        case AtomicOp::store:
        case AtomicOp::swap: return UCP_ATOMIC_OP_SWAP;
        case AtomicOp::compare_swap: return UCP_ATOMIC_OP_CSWAP;
        case AtomicOp::bit_and: return UCP_ATOMIC_OP_AND;
        case AtomicOp::bit_or: return UCP_ATOMIC_OP_OR;
        case AtomicOp::bit_xor: return UCP_ATOMIC_OP_XOR;
        default: return UCP_ATOMIC_OP_ADD;  // a load adds zero
    }
}

}  // namespace

class NativeOperations::Flush : public Detached {
public:
    explicit Flush(Peer& peer) : Detached(peer.pe), peer_(peer), covered_(peer.issued) {}

private:
    void finish() override {
        peer_.flushed = std::max(peer_.flushed.load(), covered_);
        Detached::finish();
    }

    Peer& peer_;
    uint64_t covered_;
};

void NativeOperations::await_unlocked(const Ticket& ticket) {
    worker_.unlock();
    ticket.await();
    worker_.lock();
}

const NativeOperations::Key& NativeOperations::key_for(Peer& peer, const Piece& piece) {
    if (!peer.keys.contains(piece.start.bits)) {
        PackedKey packed{};
        await_unlocked(sender_.ask_for_key(peer.pe, piece.start, packed));
        // Another thread may have fetched it meanwhile.
        if (!peer.keys.contains(piece.start.bits)) {
            Key key{nullptr, packed.base, packed.size};
            const ucs_status_t status =
                key.size != 0 ? ucp_ep_rkey_unpack(peer.endpoint, packed.key.data(), &key.handle) : UCS_OK;
            if (status != UCS_OK) fail("UCX cannot use the key of PE %d: %s", peer.pe, ucs_status_string(status));
            peer.keys.emplace(piece.start.bits, key);
        }
    }
    return peer.keys.find(piece.start.bits)->second;
}

NativeOperations::Target NativeOperations::begin(int pe, Address address, size_t bytes) {
    Peer& peer = peers_[pe];
    if (peer.endpoint == nullptr) {
        peer.pe = pe;
        peer.endpoint = worker_.endpoint(pe);
    }
    const Piece piece = Piece::around(address);
    const Key& key = key_for(peer, piece);
    const size_t offset = address.offset() - piece.start.offset();
    bytes = std::min(bytes, piece.size - offset);
    if (offset + bytes > key.size) fail("the address is not symmetric on PE %d; do all PEs run the same program?", pe);

    if (peer.issued - peer.flushing >= operations_per_flush) {
        const Ticket previous{&peer.flushed, peer.flushing, pe};
        start_flush(peer);
        await_unlocked(previous);
    }
    peer.issued++;
    if (!std::exchange(peer.listed, true)) {
        unfinished_.push_back(&peer);
        any_unfinished_ = true;
        worker_.network().note_unfinished_work();
    }
    return {peer.endpoint, key.handle, key.base + offset, bytes};
}

template <class Start>
void NativeOperations::transfer(int pe, Address address, size_t bytes, Blocking blocking, Start start) {
    for (size_t done = 0; done < bytes;) {
        Completion completion(pe);
        worker_.lock();
        const Target target = begin(pe, address + done, bytes - done);
        Request& request = blocking == Blocking::yes ? static_cast<Request&>(completion) : *new Detached(pe);
        const ucp_request_param_t params = worker_.parameters(request);
        worker_.track(request, start(target, done, params));
        worker_.unlock();
        if (blocking == Blocking::yes) completion.await();
        done += target.bytes;
    }
}

void NativeOperations::put(int pe, Address dest, const void* source, size_t bytes, Blocking blocking) {
    transfer(pe, dest, bytes, blocking, [&](const Target& to, size_t done, const ucp_request_param_t& params) {
        return ucp_put_nbx(to.endpoint, static_cast<const char*>(source) + done, to.bytes, to.address, to.key, &params);
    });
}

void NativeOperations::get(int pe, void* dest, Address source, size_t bytes, Blocking blocking) {
    transfer(pe, source, bytes, blocking, [&](const Target& from, size_t done, const ucp_request_param_t& params) {
        return ucp_get_nbx(from.endpoint, static_cast<char*>(dest) + done, from.bytes, from.address, from.key, &params);
    });
}

void NativeOperations::atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking) {
    const bool bitwise =
        atomic.op == AtomicOp::bit_and || atomic.op == AtomicOp::bit_or || atomic.op == AtomicOp::bit_xor;
    if (bitwise && fetched != nullptr) return fetch_by_compare_swap(pe, dest, atomic, fetched);
    issue(pe, dest, atomic, fetched, blocking);
}

// Some builds of UCX get fetching and, or and xor wrong on some transports.
void NativeOperations::fetch_by_compare_swap(int pe, Address dest, const Atomic& atomic, void* fetched) {
    uint64_t buffer = 0;
    for (uint64_t guess = 0;; guess = load_word(&buffer, atomic.width)) {
        uint64_t updated = guess;
        execute<uint64_t>(&updated, atomic.op, atomic.operand, 0);
        issue(pe, dest, {AtomicOp::compare_swap, atomic.width, updated, guess}, &buffer, Blocking::yes);
        if (load_word(&buffer, atomic.width) == guess) return store_word(fetched, guess, atomic.width);
    }
}

void NativeOperations::issue(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking) {
    const auto start = [&](auto& request) {
        const std::lock_guard guard(worker_);
        const Target target = begin(pe, dest, atomic.width);
        // Compare-swap takes the expected value as its operand, and the new one in the reply buffer.
        const bool compares = atomic.op == AtomicOp::compare_swap;
        store_word(&request.operand, compares ? atomic.expected : atomic.operand, atomic.width);
        ucp_request_param_t params = worker_.parameters(request);
        params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        params.datatype = ucp_dt_make_contig(atomic.width);
        if (fetched != nullptr || compares || ucx_op(atomic.op) == UCP_ATOMIC_OP_SWAP) {
            params.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
            params.reply_buffer = fetched != nullptr ? fetched : &request.discarded;
            if (compares) store_word(params.reply_buffer, atomic.operand, atomic.width);
        }
        worker_.track(request, ucp_atomic_op_nbx(target.endpoint, ucx_op(atomic.op), &request.operand, 1,
                                                 target.address, target.key, &params));
    };
    if (blocking == Blocking::no) return start(*new AtomicRequest<Detached>(pe));
    AtomicRequest<Completion> request(pe);
    start(request);
    request.await();
}

void NativeOperations::start_flush(Peer& peer) {
    peer.flushing = peer.issued;
    auto* flush = new Flush(peer);
    const ucp_request_param_t params = worker_.parameters(*flush);
    worker_.track(*flush, ucp_ep_flush_nbx(peer.endpoint, &params));
}

void NativeOperations::start_completing(FunctionRef<bool(int)> chosen, std::vector<Ticket>& tickets) {
    std::erase_if(unfinished_, [](Peer* peer) {
        peer->listed = peer->flushed < peer->issued;
        return !peer->listed;
    });
    any_unfinished_ = !unfinished_.empty();
    for (Peer* peer : unfinished_) {
        if (!chosen(peer->pe)) continue;
        if (peer->flushing < peer->issued) start_flush(*peer);
        tickets.push_back({&peer->flushed, peer->issued, peer->pe});
    }
}

void NativeOperations::release_keys() {
    for (auto& [pe, peer] : peers_) {
        for (const auto& [start, key] : peer.keys) {
            if (key.handle != nullptr) ucp_rkey_destroy(key.handle);
        }
        peer.keys.clear();
    }
}

}  // namespace quietus::spml
