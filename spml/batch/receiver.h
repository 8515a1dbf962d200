// The receiving end of batches, on a PE's first worker. It applies each sender's batches in their order.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "spml/batch/mailbox.h"
#include "spml/batch/reader.h"
#include "spml/memory/directory.h"
#include "spml/memory/inboxes.h"
#include "spml/ucx/worker.h"

namespace quietus::spml {

class BatchReceiver final : private BatchTarget {
public:
    BatchReceiver(UcxWorker& worker, const Machine& machine, const Memory& memory, Mailbox& mailbox);

private:
    struct Arrival {
        MessageHeader header;
        std::string_view payload;
        RendezvousPayload* rendezvous;  // instead of a payload that is still with the sender
        size_t length;
    };
    struct Held {
        Arrival arrival;
        std::string payload;
    };
    struct Stream;
    // A bulk put whose payload is being fetched.
    struct IncomingPut : Request {
        IncomingPut(const MessageHeader& header, Stream& stream) : header(header), stream(stream) {}

        MessageHeader header;
        Stream& stream;
    };
    // What one worker of one PE sends.
    struct Stream {
        uint64_t next = 1;
        std::deque<IncomingPut> incoming;  // from the oldest that is still coming in
        bool draining = false;
        Endpoint* reply_to = nullptr;
        std::map<uint64_t, Held> held;
    };
    struct Reply;

    const AddressSpace& own_space() const override { return memory_.own(); }
    const AddressSpace* space_of(uint64_t pe) const override;
    void deliver(uint64_t tag, std::string_view message) override { mailbox_.deliver(tag, message); }
    void deliver_calls(uint64_t pe, std::string_view part, size_t left) override;
    const Directory& directory() const;

    void receive(const Arrival& arrival, Endpoint* reply_to);
    static bool is_due(const Stream& stream, const Arrival& arrival);
    void drain(Stream& stream);
    void apply(Stream& stream, const Arrival& arrival);
    void fetch_put(Stream& stream, const Arrival& arrival, char* dest);
    void acknowledge_puts(Stream& stream);
    void apply_records(Stream& stream, const Arrival& arrival);
    char* resolve_bulk(const MessageHeader& header, size_t length) const;
    void acknowledge(Stream& stream, const MessageHeader& header);
    void send(Stream& stream, Reply* reply, const char* data, size_t length);

    UcxWorker& worker_;
    const Machine& machine_;
    const Memory& memory_;
    Mailbox& mailbox_;
    std::unordered_map<uint64_t, Stream> streams_;
    int source_ = -1;  // of the batch that is being applied
    std::optional<Inboxes> inboxes_;
    std::unordered_map<int, Packet*> partial_packets_;  // by their source
};

}  // namespace quietus::spml
