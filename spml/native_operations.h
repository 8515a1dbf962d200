// Puts, gets and atomics as UCX's own, with the keys that they need.
#pragma once

#include <unordered_map>

#include "spml/batched_operations.h"

namespace quietus::spml {

class NativeOperations {
public:
    NativeOperations(UcxWorker& worker, BatchSender& sender) : worker_(worker), sender_(sender) {}

    // These take the worker's lock.
    void put(int pe, Address dest, const void* source, size_t bytes, Blocking blocking);
    void get(int pe, void* dest, Address source, size_t bytes, Blocking blocking);
    void atomic(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking);

    // These are called under it.
    void start_completing(FunctionRef<bool(int)> chosen, std::vector<Ticket>& tickets);
    void release_keys();

    bool has_unfinished_peers() const { return any_unfinished_.load(std::memory_order_acquire); }

private:
    struct Key {
        ucp_rkey_h handle;
        uint64_t base;
        size_t size;
    };
    // UCX gives no back-pressure and no receipt, so operations are counted and flushes say how many have completed.
    struct Peer {
        int pe = 0;
        ucp_ep_h endpoint = nullptr;
        std::unordered_map<uint64_t, Key> keys;
        uint64_t issued = 0;
        uint64_t flushing = 0;
        std::atomic<uint64_t> flushed{0};
        bool listed = false;
    };
    // The part of a transfer that lies in one registered piece.
    struct Target {
        ucp_ep_h endpoint;
        ucp_rkey_h key;
        uint64_t address;
        size_t bytes;
    };
    class Flush;

    Target begin(int pe, Address address, size_t bytes);
    const Key& key_for(Peer& peer, const Piece& piece);
    void start_flush(Peer& peer);
    void await_unlocked(const Ticket& ticket);
    template <class Start>
    void transfer(int pe, Address address, size_t bytes, Blocking blocking, Start start);
    void issue(int pe, Address dest, const Atomic& atomic, void* fetched, Blocking blocking);
    void fetch_by_compare_swap(int pe, Address dest, const Atomic& atomic, void* fetched);

    UcxWorker& worker_;
    BatchSender& sender_;
    std::unordered_map<int, Peer> peers_;
    std::vector<Peer*> unfinished_;
    std::atomic<bool> any_unfinished_{false};
};

}  // namespace quietus::spml
