// Puts, gets and atomics as UCX's own, with the keys that they need. Every call is made under the worker's lock.
#pragma once

#include <unordered_map>
#include <vector>

#include "common/base/function_ref.h"
#include "spml/memory/address.h"
#include "spml/memory/atomic.h"
#include "spml/ucx/worker.h"

namespace quietus::spml {

struct Piece;
struct RemoteKey;

class NativeOperations {
public:
    explicit NativeOperations(UcxWorker& worker) : worker_(worker) {}

    // Must precede an operation on these bytes. It may wait, for keys or for earlier operations; the rest never do.
    void prepare(int pe, Address address, size_t bytes);

    // `done`, which may be null, is told when the local buffer may be used again.
    void put(int pe, Address dest, const void* source, size_t bytes, Request* done);
    void get(int pe, void* dest, Address source, size_t bytes, Request* done);
    void atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Request* done);

    // `done`, which may be null, is told when what has been issued so far has taken effect.
    void flush(int pe, Request* done);
    void for_each_unfinished(FunctionRef<void(int pe)> visit);
    bool is_unfinished(int pe) const;
    void release_keys();

    // Needs no lock.
    bool has_unfinished_peers() const { return unfinished_count_.load(std::memory_order_acquire) != 0; }

private:
    struct Key {
        RemoteKey* handle = nullptr;
        uint64_t base = 0;
        size_t size = 0;
        uint64_t generation = 0;
    };
    // UCX gives no back-pressure and no receipt, so operations are counted and flushes say how many have completed.
    struct Peer {
        int pe = 0;
        Endpoint* endpoint = nullptr;
        Key key_table;
        std::unordered_map<size_t, Key> keys;  // by piece
        uint64_t issued = 0;
        uint64_t last_put = 0;  // through a card
        uint64_t flushing = 0;
        uint64_t flushed = 0;
        Request unawaited;
        bool listed = false;
    };
    // The part of a transfer that lies in one registered piece.
    struct Target {
        RemoteKey* key;
        uint64_t address;
        size_t bytes;
    };
    struct Flush;

    Peer& peer_of(int pe);
    static RemoteKey* unpack_key(const Peer& peer, const char* packed);
    void read_keys(Peer& peer, size_t piece);
    Target begin(Peer& peer, Address address, size_t bytes);
    template <class Start>
    void transfer(int pe, Address address, char* local, size_t bytes, Request* done, Start start);

    UcxWorker& worker_;
    std::unordered_map<int, Peer> peers_;
    std::vector<Peer*> unfinished_;
    std::atomic<size_t> unfinished_count_{0};
};

}  // namespace quietus::spml
