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
    struct Origin;
    // A bulk put whose payload is being fetched.
    struct IncomingPut : Request {
        IncomingPut(const MessageHeader& header, Origin& origin) : header(header), origin(origin) {}

        MessageHeader header;
        Origin& origin;
    };
    // What one worker of one PE sends.
    struct Origin {
        uint64_t next = 1;
        std::deque<IncomingPut> incoming;  // from the oldest that is still coming in
        bool applies_held = false;
        Endpoint* reply_to = nullptr;
        std::map<uint64_t, Held> held;
    };
    struct Reply;

    const AddressSpace& own_space() const override { return memory_.own(); }
    const AddressSpace* space_of(uint64_t pe) const override;
    void deliver(uint64_t tag, std::string_view message) override { mailbox_.deliver(tag, message); }
    const Directory& directory() const;

    void receive(const Arrival& arrival, Endpoint* reply_to);
    static bool is_due(const Origin& origin, const Arrival& arrival);
    void apply_held(Origin& origin);
    void apply(Origin& origin, const Arrival& arrival);
    void fetch_put(Origin& origin, const Arrival& arrival, char* dest);
    void acknowledge_puts(Origin& origin);
    void apply_records(Origin& origin, const Arrival& arrival);
    void deliver_to_inbox(const Arrival& arrival);
    char* resolve_bulk(const MessageHeader& header, size_t length) const;
    void acknowledge(Origin& origin, const MessageHeader& header);
    void send(Origin& origin, Reply* reply, const char* data, size_t length);

    UcxWorker& worker_;
    const Machine& machine_;
    const Memory& memory_;
    Mailbox& mailbox_;
    std::unordered_map<uint64_t, Origin> origins_;
    std::optional<Inboxes> inboxes_;
};

}  // namespace quietus::spml
