#include "spml/batch_receiver.h"

#include <memory>

#include "common/failure.h"
#include "common/packing.h"
#include "spml/copy.h"

namespace quietus::spml {
namespace {

[[noreturn]] void refuse(int source) {
    this_thread.call = this_thread.alias = {};  // whatever this thread is waiting for, it is not to blame
    fail("refused a malformed or out-of-bounds batch from PE %d; do all PEs run the same program?", source);
}

}  // namespace

uint32_t bulk_protocol(size_t bytes) { return bytes > largest_eager ? UCP_AM_SEND_FLAG_RNDV : UCP_AM_SEND_FLAG_EAGER; }

class BatchReceiver::Reply : public Detached {
public:
    Reply(const Envelope& request, int own_pe, size_t room)
        : Detached(request.source), envelope(request), data(room != 0 ? new char[room] : nullptr) {
        envelope.source = own_pe;
    }

    Envelope envelope;
    std::unique_ptr<char[]> data;
};

class BatchReceiver::Landing : public Detached {
public:
    Landing(BatchReceiver& receiver, Stream& stream, const Envelope& envelope)
        : Detached(envelope.source),
          receiver_(receiver),
          stream_(stream),
          landed_(stream.landings.emplace_back(Landed{envelope})) {}

private:
    void finish() override {
        landed_.is_complete = true;
        // An acknowledgement vouches for all that came before.
        auto& landings = stream_.landings;
        for (; !landings.empty() && landings.front().is_complete; landings.pop_front()) {
            receiver_.acknowledge(stream_, landings.front().envelope);
        }
        receiver_.drain(stream_);
        Detached::finish();
    }

    BatchReceiver& receiver_;
    Stream& stream_;
    Landed& landed_;
};

BatchReceiver::BatchReceiver(UcxWorker& worker, const Memory& memory, Mailbox& mailbox)
    : worker_(worker), memory_(memory), mailbox_(mailbox) {
    const auto handler = [](void* self, const void* header, size_t header_size, void* data, size_t length,
                            const ucp_am_recv_param_t* param) {
        const bool deferred = (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0;
        Arrival arrival{{}, {}, deferred ? data : nullptr, length};
        if (!deferred) arrival.payload = {static_cast<const char*>(data), length};
        std::memcpy(&arrival.envelope, header, std::min(header_size, sizeof(Envelope)));
        const size_t expected = arrival.envelope.cargo == Cargo::records ? short_envelope : sizeof(Envelope);
        if (header_size != expected || (param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) == 0) {
            refuse(arrival.envelope.source);
        }
        static_cast<BatchReceiver*>(self)->receive(arrival, param->reply_ep);
        return deferred ? UCS_INPROGRESS : UCS_OK;
    };
    worker.receive_messages(request_message_id, handler, this);
}

const AddressSpace* BatchReceiver::space_of(uint64_t pe) const {
    const Directory& directory = *worker_.network().directory;
    if (pe >= static_cast<uint64_t>(directory.size())) return nullptr;
    if (directory.machine_of(static_cast<int>(pe)) != directory.own_machine()) return nullptr;
    return &memory_.view(directory.index_on_machine(static_cast<int>(pe)));
}

void BatchReceiver::receive(const Arrival& arrival, ucp_ep_h reply_to) {
    const Envelope& envelope = arrival.envelope;
    if (envelope.source < 0 || envelope.source >= worker_.network().directory->size()) refuse(envelope.source);
    Stream& stream = streams_[static_cast<uint64_t>(envelope.source) << 8 | envelope.worker];
    if (envelope.sequence < stream.next) refuse(envelope.source);
    stream.reply_to = reply_to;
    if (is_due(stream, arrival)) {
        apply(stream, arrival);
    } else {
        stream.held.emplace(envelope.sequence, Held{arrival, std::string(arrival.payload)});
    }
    drain(stream);
}

// Bulk puts land side by side, so that the wire is not idle for a round trip after each.
bool BatchReceiver::is_due(const Stream& stream, const Arrival& arrival) {
    const Envelope& envelope = arrival.envelope;
    const bool joins_landings =
        envelope.cargo == Cargo::bulk_put && arrival.descriptor != nullptr && envelope.may_overtake != 0;
    return envelope.sequence == stream.next && (stream.landings.empty() || joins_landings);
}

void BatchReceiver::drain(Stream& stream) {
    if (std::exchange(stream.draining, true)) return;  // a landing finished at once, inside the loop below
    while (!stream.held.empty() && is_due(stream, stream.held.begin()->second.arrival)) {
        auto node = stream.held.extract(stream.held.begin());
        node.mapped().arrival.payload = node.mapped().payload;
        apply(stream, node.mapped().arrival);
    }
    stream.draining = false;
}

void BatchReceiver::apply(Stream& stream, const Arrival& arrival) {
    const Envelope& envelope = arrival.envelope;
    stream.next++;
    if (envelope.cargo == Cargo::bulk_put) {
        char* dest = resolve_bulk(envelope, arrival.length);
        release_fence();
        if (arrival.descriptor == nullptr) {
            copy(dest, arrival.payload.data(), arrival.length);
            return acknowledge(stream, envelope);
        }
        auto* landing = new Landing(*this, stream, envelope);
        const ucp_request_param_t params = worker_.message_receive_parameters(*landing);
        return worker_.track(*landing,
                             ucp_am_recv_data_nbx(worker_.handle(), arrival.descriptor, dest, arrival.length, &params));
    }
    if (arrival.descriptor != nullptr) refuse(envelope.source);
    if (envelope.cargo == Cargo::records) return apply_records(stream, arrival);
    if (envelope.cargo == Cargo::message) {
        deliver(envelope.address, arrival.payload);
        return acknowledge(stream, envelope);
    }
    if (envelope.cargo != Cargo::bulk_get) refuse(envelope.source);
    const char* source = resolve_bulk(envelope, envelope.length);
    send(stream, new Reply(envelope, worker_.network().directory->own_pe(), 0), source, envelope.length,
         bulk_protocol(envelope.length));
}

void BatchReceiver::apply_records(Stream& stream, const Arrival& arrival) {
    const std::optional<size_t> reply_size = check_batch(arrival.payload, *this);
    if (!reply_size) refuse(arrival.envelope.source);
    if (*reply_size == 0) {
        apply_batch(arrival.payload, *this, nullptr);
        return acknowledge(stream, arrival.envelope);
    }
    auto* reply = new Reply(arrival.envelope, worker_.network().directory->own_pe(), *reply_size);
    apply_batch(arrival.payload, *this, reply->data.get());
    send(stream, reply, reply->data.get(), *reply_size, UCP_AM_SEND_FLAG_EAGER);
}

char* BatchReceiver::resolve_bulk(const Envelope& envelope, size_t length) const {
    const AddressSpace* space = space_of(envelope.target);
    char* memory = space != nullptr ? space->resolve({envelope.address}, length) : nullptr;
    if (memory == nullptr) refuse(envelope.source);
    return memory;
}

void BatchReceiver::acknowledge(Stream& stream, const Envelope& envelope) {
    if (envelope.wants_reply == 0) return;
    send(stream, new Reply(envelope, worker_.network().directory->own_pe(), 0), nullptr, 0, UCP_AM_SEND_FLAG_EAGER);
}

void BatchReceiver::send(Stream& stream, Reply* reply, const char* data, size_t length, uint32_t flags) {
    full_fence();  // the reply promises that the batch's stores are visible to everyone
    worker_.send_message(*reply, stream.reply_to, reply_message_id, bytes_of(reply->envelope).substr(0, short_envelope),
                         {data, length}, flags);
}

}  // namespace quietus::spml
