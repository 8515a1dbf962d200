#include "spml/batch/receiver.h"

#include <memory>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/system/cpu.h"
#include "spml/memory/copy.h"
#include "spml/memory/directory.h"
#include "spml/progress/ticker.h"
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
        if (message.header.size() != expected || message.reply_to == nullptr) refuse(arrival.header.source);
        receive(arrival, message.reply_to);
    });
}

const Directory& BatchReceiver::directory() const { return *worker_.context().directory; }

const AddressSpace* BatchReceiver::space_of(uint64_t pe) const {
    if (pe >= static_cast<uint64_t>(directory().size())) return nullptr;
    if (directory().machine_of(static_cast<int>(pe)) != directory().own_machine()) return nullptr;
    return &memory_.view(directory().index_on_machine(static_cast<int>(pe)));
}

void BatchReceiver::deliver_calls(uint64_t pe, std::string_view part, size_t left) {
    if (!inboxes_) inboxes_.emplace(machine_);
    const int member = pe == own_pe ? machine_.own_index() : directory().index_on_machine(static_cast<int>(pe));
    Packet*& packet = partial_packets_[source_];
    if (packet == nullptr) packet = &inboxes_->allocate(member, source_, left);
    if (left > packet->size) refuse(source_);
    copy(packet->runs() + packet->size - left, part.data(), part.size());
    if (part.size() == left) inboxes_->deliver(member, *std::exchange(packet, nullptr));
}

void BatchReceiver::receive(const Arrival& arrival, Endpoint* reply_to) {
    const MessageHeader& header = arrival.header;
    if (header.source < 0 || header.source >= directory().size()) refuse(header.source);
    Stream& stream = streams_[static_cast<uint64_t>(header.source) << 8 | header.worker];
    if (header.sequence < stream.next) refuse(header.source);
    stream.reply_to = reply_to;
    if (is_due(stream, arrival)) {
        apply(stream, arrival);
    } else {
        stream.held.emplace(header.sequence, Held{arrival, std::string(arrival.payload)});
    }
    drain(stream);
}

// Bulk puts land side by side, so that the wire is not idle for a round trip after each.
bool BatchReceiver::is_due(const Stream& stream, const Arrival& arrival) {
    const MessageHeader& header = arrival.header;
    const bool joins_incoming = header.kind == PayloadKind::bulk_put && header.may_overtake != 0;
    return header.sequence == stream.next && (stream.incoming.empty() || joins_incoming);
}

void BatchReceiver::drain(Stream& stream) {
    if (std::exchange(stream.draining, true)) return;  // a put came in at once, inside the loop below
    while (!stream.held.empty() && is_due(stream, stream.held.begin()->second.arrival)) {
        auto node = stream.held.extract(stream.held.begin());
        node.mapped().arrival.payload = node.mapped().payload;
        apply(stream, node.mapped().arrival);
    }
    stream.draining = false;
}

void BatchReceiver::apply(Stream& stream, const Arrival& arrival) {
    const MessageHeader& header = arrival.header;
    stream.next++;
    if (header.kind == PayloadKind::bulk_put) {
        char* dest = resolve_bulk(header, arrival.length);
        release_fence();
        if (arrival.rendezvous == nullptr) {
            copy(dest, arrival.payload.data(), arrival.length);
            if (stream.incoming.empty()) return acknowledge(stream, header);
            stream.incoming.emplace_back(header, stream);  // complete, but acknowledged in its turn
            return;
        }
        return fetch_put(stream, arrival, dest);
    }
    if (arrival.rendezvous != nullptr) refuse(header.source);
    if (header.kind == PayloadKind::records) return apply_records(stream, arrival);
    if (header.kind == PayloadKind::message) {
        deliver(header.address, arrival.payload);
        return acknowledge(stream, header);
    }
    if (header.kind != PayloadKind::bulk_get) refuse(header.source);
    const char* source = resolve_bulk(header, header.length);
    send(stream, new Reply(header, 0), source, header.length);
}

void BatchReceiver::fetch_put(Stream& stream, const Arrival& arrival, char* dest) {
    IncomingPut& put = stream.incoming.emplace_back(arrival.header, stream);
    worker_.fetch_payload(put, arrival.header.source, arrival.rendezvous, dest, arrival.length);
    const auto finish = [](Request& done, void* self) {
        static_cast<BatchReceiver*>(self)->acknowledge_puts(static_cast<IncomingPut&>(done).stream);
    };
    put.then(finish, this);
}

// An acknowledgement vouches for all that came before.
void BatchReceiver::acknowledge_puts(Stream& stream) {
    for (auto& puts = stream.incoming; !puts.empty() && puts.front().test(); puts.pop_front()) {
        acknowledge(stream, puts.front().header);
    }
    drain(stream);
}

void BatchReceiver::apply_records(Stream& stream, const Arrival& arrival) {
    const std::optional<size_t> reply_size = check_batch(arrival.payload, *this);
    if (!reply_size) refuse(arrival.header.source);
    source_ = arrival.header.source;
    if (*reply_size == 0) {
        apply_batch(arrival.payload, *this, nullptr);
        return acknowledge(stream, arrival.header);
    }
    auto* reply = new Reply(arrival.header, *reply_size);
    apply_batch(arrival.payload, *this, reply->data.get());
    send(stream, reply, reply->data.get(), *reply_size);
}

char* BatchReceiver::resolve_bulk(const MessageHeader& header, size_t length) const {
    const AddressSpace* space = space_of(header.target);
    char* memory = space != nullptr ? space->resolve({header.address}, length) : nullptr;
    if (memory == nullptr) refuse(header.source);
    return memory;
}

void BatchReceiver::acknowledge(Stream& stream, const MessageHeader& header) {
    if (header.wants_reply == 0) return;
    send(stream, new Reply(header, 0), nullptr, 0);
}

void BatchReceiver::send(Stream& stream, Reply* reply, const char* data, size_t length) {
    const int asker = std::exchange(reply->header.source, directory().own_pe());
    if (reply->header.kind != PayloadKind::bulk_put) worker_.ticker().note_answer();
    full_fence();  // the reply promises that the batch's stores are visible to everyone
    worker_.send_message(*reply, asker, stream.reply_to, reply_message_id,
                         bytes_of(reply->header).substr(0, short_header), {data, length},
                         {.by_rendezvous = length > largest_eager});
    delete_when_done(reply);
}

}  // namespace quietus::spml
