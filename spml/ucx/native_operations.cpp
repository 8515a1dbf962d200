#include "spml/ucx/native_operations.h"

#include <algorithm>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "spml/memory/directory.h"
#include "spml/ucx/handles.h"
#include "spml/ucx/registrations.h"
#include "spml/ucx/visible_flush.h"

namespace quietus::spml {
namespace {

constexpr uint64_t operations_per_flush = 4096;

ucp_rkey_h rkey_of(RemoteKey* key) { return reinterpret_cast<ucp_rkey_h>(key); }

void destroy_key(RemoteKey* key) {
    if (key != nullptr) ucp_rkey_destroy(rkey_of(key));
}

// UCX may read the operand, and write the reply, until the operation completes.
struct AtomicWords : Request {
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

NativeOperations::Peer& NativeOperations::peer_of(int pe) {
    Peer& peer = peers_[pe];
    if (peer.endpoint != nullptr) return peer;
    peer.pe = pe;
    peer.endpoint = worker_.endpoint(pe);
    Unpacker contact(worker_.context().directory->contact(pe).key_table);
    peer.key_table.base = contact.value<uintptr_t>();
    peer.key_table.handle = unpack_key(peer, contact.rest().data());
    return peer;
}

RemoteKey* NativeOperations::unpack_key(const Peer& peer, const char* packed) {
    const FloatingPointGuard guard;
    ucp_rkey_h key = nullptr;
    const ucs_status_t status = ucp_ep_rkey_unpack(to_ucx(peer.endpoint), packed, &key);
    if (status != UCS_OK) fail("UCX cannot use the key of PE %d: %s", peer.pe, ucs_status_string(status));
    return reinterpret_cast<RemoteKey*>(key);
}

// Takes all the good keys that lie near the one of `piece`. That PE may not have written this one yet.
void NativeOperations::read_keys(Peer& peer, size_t piece) {
    const size_t first = round_down(piece, keys_per_read);
    std::vector<KeyEntry> entries(keys_per_read);
    Request read;
    UcxOperation operation(read, peer.pe);
    operation.track(ucp_get_nbx(to_ucx(peer.endpoint), entries.data(), keys_per_read * sizeof(KeyEntry),
                                peer.key_table.base + first * sizeof(KeyEntry), rkey_of(peer.key_table.handle),
                                &operation.parameters));
    worker_.await(read);
    for (size_t index = first; const KeyEntry& entry : entries) {
        const uint64_t generation = worker_.context().registrations->generation(index++);
        if (generation == 0 || entry.generation != generation || !entry.is_whole()) continue;
        Key& key = peer.keys[index - 1];
        if (key.generation == generation) continue;
        destroy_key(key.handle);
        key = {entry.size != 0 ? unpack_key(peer, entry.key.data()) : nullptr, entry.base, entry.size, generation};
    }
}

void NativeOperations::prepare(int pe, Address address, size_t bytes) {
    Peer& peer = peer_of(pe);
    const size_t end = address.offset() + bytes;
    while (address.offset() < end) {
        const Piece piece = Piece::around(address);
        const uint64_t generation = worker_.context().registrations->generation(piece.index);
        if (generation == 0)
            fail("the address is in no allocated block of the symmetric heap; SHMEM_CHECK=1 says more about it");
        const Key& key = peer.keys[piece.index];
        if (key.generation != generation) {
            read_keys(peer, piece.index);
            continue;
        }
        const size_t reach = std::min(end - piece.start.offset(), piece.size);
        if (reach > key.size) fail("the address is not symmetric on PE %d; do all PEs run the same program?", pe);
        address = piece.start + reach;
    }
    // The worker starts flushes too, so only those that have ended show how much has piled up.
    const bool has_room = peer.issued - peer.flushed < 2 * operations_per_flush;
    if (has_room && peer.issued - peer.flushing < operations_per_flush) return;
    Request flushed;
    flush(pe, peer.flushed < peer.flushing ? &flushed : nullptr);
    worker_.await(flushed);
}

NativeOperations::Target NativeOperations::begin(Peer& peer, Address address, size_t bytes) {
    if (peer.issued++ == peer.flushed) {
        unfinished_count_.store(unfinished_count_ + 1, std::memory_order_relaxed);
        if (!std::exchange(peer.listed, true)) unfinished_.push_back(&peer);
        UcxWorker::note_unfinished_work();
    }
    const Piece piece = Piece::around(address);
    const Key& key = peer.keys[piece.index];
    const size_t offset = address.offset() - piece.start.offset();
    return {key.handle, key.base + offset, std::min(bytes, piece.size - offset)};
}

template <class Start>
void NativeOperations::transfer(int pe, Address address, char* local, size_t bytes, Request* done, Start start) {
    Peer& peer = peers_[pe];
    const Registrations& registrations = *worker_.context().registrations;
    for (size_t offset = 0; offset < bytes;) {
        const size_t end =
            bytes <= largest_copied ? bytes : offset + registrations.within_piece(local + offset, bytes - offset);
        const size_t largest = registrations.may_be_registered(local + offset, end - offset) ? bytes : largest_copied;
        while (offset < end) {
            const Target target = begin(peer, address + offset, std::min(end - offset, largest));
            UcxOperation operation(done != nullptr ? *done : peer.unawaited, pe);
            operation.track(start(to_ucx(peer.endpoint), local + offset, target.bytes, target.address,
                                  rkey_of(target.key), &operation.parameters));
            offset += target.bytes;
        }
    }
}

void NativeOperations::put(int pe, Address dest, const void* source, size_t bytes, Request* done) {
    transfer(pe, dest, static_cast<char*>(const_cast<void*>(source)), bytes, done, ucp_put_nbx);
    if (worker_.context().has_card()) peers_[pe].last_put = peers_[pe].issued;
}

void NativeOperations::get(int pe, void* dest, Address source, size_t bytes, Request* done) {
    transfer(pe, source, static_cast<char*>(dest), bytes, done, ucp_get_nbx);
}

void NativeOperations::atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Request* done) {
    Peer& peer = peers_[pe];
    const Target target = begin(peer, dest, atomic.width);
    auto* words = new AtomicWords;
    // Compare-swap takes the expected value as its operand, and the new one in the reply buffer.
    const bool compares = atomic.op == AtomicOp::compare_swap;
    store_word(&words->operand, compares ? atomic.expected : atomic.operand, atomic.width);
    UcxOperation operation(*words, pe);
    ucp_request_param_t& params = operation.parameters;
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    params.datatype = ucp_dt_make_contig(atomic.width);
    if (fetched != nullptr || compares || ucx_op(atomic.op) == UCP_ATOMIC_OP_SWAP) {
        params.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
        params.reply_buffer = fetched != nullptr ? fetched : &words->discarded;
        if (compares) store_word(params.reply_buffer, atomic.operand, atomic.width);
    }
    operation.track(ucp_atomic_op_nbx(to_ucx(peer.endpoint), ucx_op(atomic.op), &words->operand, 1, target.address,
                                      rkey_of(target.key), &params));
    delete_when_done(words, done);
}

struct NativeOperations::Flush : Request {
    Flush(NativeOperations& owner, Peer& peer) : owner(owner), peer(peer), covered(peer.issued) {}
    // Before whoever waits for the flush hears of it.
    ~Flush() {
        if (covered <= peer.flushed) return;
        peer.flushed = covered;
        if (covered == peer.issued) owner.unfinished_count_.fetch_sub(1, std::memory_order_release);
    }

    NativeOperations& owner;
    Peer& peer;
    uint64_t covered;
};

void NativeOperations::flush(int pe, Request* done) {
    if (!is_unfinished(pe)) return;
    Peer& peer = peers_[pe];
    if (std::exchange(peer.flushing, peer.issued) == peer.issued && done == nullptr) return;
    auto* request = new Flush(*this, peer);
    if (peer.last_put > peer.flushed) {
        flush_until_visible(*request, pe, peer.endpoint, peer.key_table.base, peer.key_table.handle);
    } else {
        UcxOperation operation(*request, pe);
        operation.track(ucp_ep_flush_nbx(to_ucx(peer.endpoint), &operation.parameters));
    }
    delete_when_done(request, done);
}

bool NativeOperations::is_unfinished(int pe) const {
    const auto found = peers_.find(pe);
    return found != peers_.end() && found->second.flushed < found->second.issued;
}

void NativeOperations::for_each_unfinished(FunctionRef<void(int)> visit) {
    std::erase_if(unfinished_, [](Peer* peer) { return !(peer->listed = peer->flushed < peer->issued); });
    for (const Peer* peer : unfinished_) visit(peer->pe);
}

void NativeOperations::release_keys() {
    for (auto& [pe, peer] : peers_) {
        destroy_key(std::exchange(peer.key_table.handle, nullptr));
        for (const auto& [piece, key] : peer.keys) destroy_key(key.handle);
        peer.keys.clear();
    }
}

}  // namespace quietus::spml
