#include "spml/batch/receiver.h"

#include <memory>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/system/cpu.h"
#include "spml/memory/copy.h"
#include "spml/memory/directory.h"
#include "spml/progress/engine.h"
#include "spml/progress/stress.h"
#include "spml/ucx/context.h"

namespace quietus::spml {
namespace {

[[noreturn]] void refuse(int source) {
    this_thread.call = this_thread.alias = {};  // whatever this thread is waiting for, it is not to blame
    fail("refused a malformed or out-of-bounds batch from PE %d; do all PEs run the same program?", source);
}

}  // namespace

struct BatchReceiver::Reply : Request {
    Reply(const MessageHeader& request, size_t room) : header(request), data(room != 0 ? new char[room] : nullptr) {}

    MessageHeader header;
    std::unique_ptr<char[]> data;
};

BatchReceiver::BatchReceiver(UcxWorker& worker, const Machine& machine, const Memory& memory, Mailbox& mailbox)
    : worker_(worker), machine_(machine), memory_(memory), mailbox_(mailbox) {
    worker.receive_messages(request_message_id, [this](const ActiveMessage& message) {
        Arrival arrival{{}, message.payload, message.rendezvous, message.length};
        std::memcpy(&arrival.header, message.header.data(), std::min(message.header.size(), sizeof(MessageHeader)));
        if (worker_.context().directory == nullptr || arrival.header.job != directory().job()) return;
        const size_t expected = arrival.header.kind == PayloadKind::records ? short_header : sizeof(MessageHeader);
        if (message.header.size() != expected || (arrival.header.sequence == 1 && message.reply_to == nullptr))
            refuse(arrival.header.source);
        receive(arrival, message.reply_to);
    });
}

const Directory& BatchReceiver::directory() const { return *worker_.context().directory; }

const AddressSpace* BatchReceiver::space_of(uint64_t pe) const {
    if (pe >= static_cast<uint64_t>(directory().size())) return nullptr;
    if (directory().machine_of(static_cast<int>(pe)) != directory().own_machine()) return nullptr;
    return &memory_.view(directory().index_on_machine(static_cast<int>(pe)));
}

void BatchReceiver::deliver_to_inbox(const Arrival& arrival) {
    const MessageHeader& header = arrival.header;
    if (space_of(header.target) == nullptr || arrival.length > 2 * largest_call) refuse(header.source);
    if (!inboxes_) inboxes_.emplace(machine_, directory().size());
    const int member = directory().index_on_machine(header.target);
    if (header.kind == PayloadKind::credit) return inboxes_->window(member, header.source).give_back(header.address);
    inboxes_->deliver(member, header.source, header.address, {&arrival.payload, 1});
}

void BatchReceiver::receive(const Arrival& arrival, Endpoint* reply_to) {
    delay_if_stressed();
    const MessageHeader& header = arrival.header;
    if (header.source < 0 || header.source >= directory().size()) refuse(header.source);
    Origin& origin = origins_[static_cast<uint64_t>(header.source) << 8 | header.worker];
    if (header.sequence < origin.next) refuse(header.source);
    if (reply_to != nullptr) origin.reply_to = reply_to;  // only the first message says
    if (is_due(origin, arrival)) {
        apply(origin, arrival);
    } else {
        origin.held.emplace(header.sequence, Held{arrival, std::string(arrival.payload)});
    }
    apply_held(origin);
}

// Bulk puts land side by side, so that the wire is not idle for a round trip after each.
bool BatchReceiver::is_due(const Origin& origin, const Arrival& arrival) {
    const MessageHeader& header = arrival.header;
    const bool joins_incoming = header.kind == PayloadKind::bulk_put && header.may_overtake != 0;
    return header.sequence == origin.next && (origin.incoming.empty() || joins_incoming);
}

void BatchReceiver::apply_held(Origin& origin) {
    if (std::exchange(origin.applies_held, true)) return;  // a put came in at once, inside the loop below
    while (!origin.held.empty() && is_due(origin, origin.held.begin()->second.arrival)) {
        auto node = origin.held.extract(origin.held.begin());
        node.mapped().arrival.payload = node.mapped().payload;
        apply(origin, node.mapped().arrival);
    }
    origin.applies_held = false;
}

void BatchReceiver::apply(Origin& origin, const Arrival& arrival) {
    const MessageHeader& header = arrival.header;
    origin.next++;
    if (header.kind == PayloadKind::bulk_put) {
        char* dest = resolve_bulk(header, arrival.length);
        release_fence();
        if (arrival.rendezvous == nullptr) {
            copy(dest, arrival.payload.data(), arrival.length);
            if (origin.incoming.empty()) return acknowledge(origin, header);
            origin.incoming.emplace_back(header, origin);  // complete, but acknowledged in its turn
            return;
        }
        return fetch_put(origin, arrival, dest);
    }
    if (arrival.rendezvous != nullptr) refuse(header.source);
    if (header.kind == PayloadKind::records) return apply_records(origin, arrival);
    if (header.kind == PayloadKind::message) {
        deliver(header.address, arrival.payload);
        return acknowledge(origin, header);
    }
    if (header.kind == PayloadKind::calls || header.kind == PayloadKind::credit) {
        deliver_to_inbox(arrival);
        return acknowledge(origin, header);
    }
    if (header.kind != PayloadKind::bulk_get) refuse(header.source);
    const char* source = resolve_bulk(header, header.length);
    send(origin, new Reply(header, 0), source, header.length);
}

void BatchReceiver::fetch_put(Origin& origin, const Arrival& arrival, char* dest) {
    IncomingPut& put = origin.incoming.emplace_back(arrival.header, origin);
    worker_.fetch_payload(put, arrival.header.source, arrival.rendezvous, dest, arrival.length);
    const auto finish = [](Request& done, void* self) {
        static_cast<BatchReceiver*>(self)->acknowledge_puts(static_cast<IncomingPut&>(done).origin);
    };
    put.then(finish, this);
}

// An acknowledgement also covers all earlier batches, so they go out in order.
void BatchReceiver::acknowledge_puts(Origin& origin) {
    for (auto& puts = origin.incoming; !puts.empty() && puts.front().test(); puts.pop_front()) {
        acknowledge(origin, puts.front().header);
    }
    apply_held(origin);
}

void BatchReceiver::apply_records(Origin& origin, const Arrival& arrival) {
    const std::optional<size_t> reply_size = check_batch(arrival.payload, *this);
    if (!reply_size) refuse(arrival.header.source);
    if (*reply_size == 0) {
        apply_batch(arrival.payload, *this, nullptr);
        return acknowledge(origin, arrival.header);
    }
    auto* reply = new Reply(arrival.header, *reply_size);
    apply_batch(arrival.payload, *this, reply->data.get());
    send(origin, reply, reply->data.get(), *reply_size);
}

char* BatchReceiver::resolve_bulk(const MessageHeader& header, size_t length) const {
    const AddressSpace* space = space_of(header.target);
    char* memory = space != nullptr ? space->resolve({header.address}, length) : nullptr;
    if (memory == nullptr) refuse(header.source);
    return memory;
}

void BatchReceiver::acknowledge(Origin& origin, const MessageHeader& header) {
    if (header.wants_reply == 0) return;
    send(origin, new Reply(header, 0), nullptr, 0);
}

void BatchReceiver::send(Origin& origin, Reply* reply, const char* data, size_t length) {
    const int asker = std::exchange(reply->header.source, directory().own_pe());
    if (reply->header.kind != PayloadKind::bulk_put)
        engine.answers.store(engine.answers + 1, std::memory_order_relaxed);
    full_fence();  // the reply promises that the batch's stores are visible to everyone
    worker_.send_message(*reply, asker, origin.reply_to, reply_message_id,
                         bytes_of(reply->header).substr(0, short_header), {data, length},
                         {.by_rendezvous = length > largest_eager});
    delete_when_done(reply);
}

}  // namespace quietus::spml
