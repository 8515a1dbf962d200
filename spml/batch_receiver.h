// The receiving end of batches, on a PE's first worker. It applies each sender's batches in their order.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "spml/batch_reader.h"
#include "spml/mailbox.h"
#include "spml/ucx_worker.h"

namespace quietus::spml {

class BatchReceiver final : private BatchTarget {
public:
    BatchReceiver(UcxWorker& worker, const Memory& memory, Mailbox& mailbox);

private:
    // `descriptor` stands for a payload that UCX has yet to fetch from the sender.
    struct Arrival {
        Envelope envelope;
        std::string_view payload;
        void* descriptor;
        size_t length;
    };
    struct Held {
        Arrival arrival;
        std::string payload;
    };
    struct Landed {
        Envelope envelope;
        bool is_complete = false;
    };
    struct Stream {
        uint64_t next = 1;
        std::deque<Landed> landings;  // bulk puts from the oldest that is still coming in
        bool draining = false;
        ucp_ep_h reply_to = nullptr;
        std::map<uint64_t, Held> held;
    };
    class Landing;
    class Reply;

    const AddressSpace& own_space() const override { return memory_.own(); }
    const AddressSpace* space_of(uint64_t pe) const override;
    void deliver(uint64_t tag, std::string_view message) override { mailbox_.deliver(tag, message); }
    PackedKey key_of(Address address) override { return worker_.network().ucx->key_of(memory_.own(), address); }

    void receive(const Arrival& arrival, ucp_ep_h reply_to);
    static bool is_due(const Stream& stream, const Arrival& arrival);
    void drain(Stream& stream);
    void apply(Stream& stream, const Arrival& arrival);
    void apply_records(Stream& stream, const Arrival& arrival);
    char* resolve_bulk(const Envelope& envelope, size_t length) const;
    void acknowledge(Stream& stream, const Envelope& envelope);
    void send(Stream& stream, Reply* reply, const char* data, size_t length, uint32_t flags);

    UcxWorker& worker_;
    const Memory& memory_;
    Mailbox& mailbox_;
    std::unordered_map<uint64_t, Stream> streams_;
};

// How a transfer of this size travels fastest: as a flag for ucp_am_send_nbx.
uint32_t bulk_protocol(size_t bytes);

}  // namespace quietus::spml
