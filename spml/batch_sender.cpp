#include "spml/batch_sender.h"

#include <algorithm>
#include <mutex>

#include "common/failure.h"
#include "common/packing.h"
#include "spml/batch_receiver.h"
#include "spml/copy.h"

namespace quietus::spml {
namespace {

// Unacknowledged bytes, with the replies that they call for. Acknowledgements are asked for well before the limit.
constexpr size_t link_window = 2 * mebibyte;
constexpr size_t worker_window = 12 * mebibyte;
constexpr size_t asking_interval = link_window / 4;
constexpr size_t weight_of_envelope = 256;
constexpr size_t buffer_pool = 16 * mebibyte;
constexpr size_t smallest_batch = 2 * largest_record_data;
constexpr size_t spare_fetch_lists = 8;

// An envelope that goes out with no buffer of the pool.
struct Note : Detached {
    using Detached::Detached;
    Envelope envelope{};
};

struct Letter : Note {
    Letter(int pe, std::string text) : Note(pe), text(std::move(text)) {}
    std::string text;
};

}  // namespace

class Parcel : public Request {
public:
    Parcel(BatchSender& sender, size_t size) : Request(0), records(new char[size]), sender_(sender) {}
    using Request::set_pe;

    Envelope envelope{};
    std::unique_ptr<char[]> records;

private:
    void finish() override { sender_.free_parcels_.push_back(this); }

    BatchSender& sender_;
};

class BatchSender::BulkReply : public Detached {
public:
    BulkReply(BatchSender& sender, Link& link, Link::Sent& sent)
        : Detached(link.pe), sender_(sender), link_(link), sent_(sent) {}

private:
    void finish() override {
        sent_.reply_size = 0;
        sender_.retire(link_);
        Detached::finish();
    }

    BatchSender& sender_;
    Link& link_;
    Link::Sent& sent_;
};

BatchSender::BatchSender(UcxWorker& worker, uint8_t worker_number, int job_size)
    : worker_(worker), worker_number_(worker_number), link_table_(Mapping::zeroed(job_size * sizeof(void*))) {
    if (!link_table_) fail("out of memory");
    links_ = reinterpret_cast<Link**>(link_table_.data());
    const auto handler = [](void* self, const void* header, size_t header_size, void* data, size_t length,
                            const ucp_am_recv_param_t* param) {
        Envelope envelope{};
        if (header_size == short_envelope) std::memcpy(&envelope, header, header_size);
        const bool deferred = (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0;
        static_cast<BatchSender*>(self)->receive_reply(envelope, data, length, deferred);
        return deferred ? UCS_INPROGRESS : UCS_OK;
    };
    worker.receive_messages(reply_message_id, handler, this);
}

BatchSender::~BatchSender() = default;

Link& BatchSender::link_to(int pe) {
    if (links_[pe] != nullptr) return *links_[pe];
    const Network& network = worker_.network();
    const size_t receivers = network.relays ? network.directory->machines() : network.directory->size();
    batch_size_ = std::clamp(round_down(buffer_pool / receivers, kibibyte), smallest_batch, largest_batch);
    Link& link = link_storage_.emplace_back();
    link.pe = pe;
    link.endpoint = worker_.endpoint(pe);
    links_[pe] = &link;
    return link;
}

Link& BatchSender::make_room(int pe, int target, size_t bytes, bool may_wait) {
    Link& link = link_to(pe);
    while (link.room < bytes + word) {
        if (link.parcel != nullptr) {
            send_open(link, false);
            // A loop of puts never waits, so this is where it collects replies and serves the others.
            for (int turns = 0; may_wait && turns < 8 && worker_.progress(); turns++) continue;
        } else if (!may_wait || window_is_open(link)) {
            open(link);
        } else {
            wait_for_window(link);
        }
    }
    if (link.selected != target) {
        store_bytes(link.cursor, Head::of(RecordKind::select, 0, {static_cast<uint64_t>(target)}));
        link.cursor += word;
        link.room -= word;
        link.selected = target;
    }
    return link;
}

bool BatchSender::window_is_open(const Link& link) const {
    const bool has_buffer = !free_parcels_.empty() || parcels_.size() * batch_size_ < buffer_pool;
    return has_buffer && link.weight < link_window && weight_ < worker_window;
}

void BatchSender::wait_for_window(Link& link) {
    if (link.weight < link_window) for_each_unfinished([this](Link& other) { ask_for_reply(other); });
    worker_.unlock();
    wait_for_peer(link.pe, [&] {
        const std::lock_guard guard(worker_);
        return window_is_open(link);
    });
    worker_.lock();
}

void BatchSender::open(Link& link) {
    if (free_parcels_.empty()) {
        free_parcels_.push_back(parcels_.emplace_back(std::make_unique<Parcel>(*this, batch_size_)).get());
    }
    link.parcel = free_parcels_.back();
    free_parcels_.pop_back();
    link.parcel->set_pe(link.pe);
    link.cursor = link.parcel->records.get();
    link.room = batch_size_;
    link.selected = link.pe;
    if (link.fetches.capacity() == 0 && !spare_fetch_lists_.empty()) {
        link.fetches = std::move(spare_fetch_lists_.back());
        spare_fetch_lists_.pop_back();
    }
    list_unfinished(link);
    if (!std::exchange(link.listed_open, true)) open_.push_back(&link);
    any_open_.store(true, std::memory_order_relaxed);
}

// A link is unfinished from here until `retire` finds nothing open and nothing sent.
void BatchSender::list_unfinished(Link& link) {
    if (link.sent.empty()) unfinished_count_.store(unfinished_count_ + 1, std::memory_order_relaxed);
    if (!std::exchange(link.listed_unfinished, true)) unfinished_.push_back(&link);
    worker_.network().note_unfinished_work();
}

void BatchSender::for_each_unfinished(FunctionRef<void(Link&)> visit) {
    std::erase_if(unfinished_, [](Link* link) {
        link->listed_unfinished = link->parcel != nullptr || !link->sent.empty();
        return !link->listed_unfinished;
    });
    for (Link* link : unfinished_) visit(*link);
}

void BatchSender::send_open(Link& link, bool wants_reply) {
    Parcel& parcel = *std::exchange(link.parcel, nullptr);
    link.room = 0;
    parcel.envelope = {};
    parcel.envelope.wants_reply = wants_reply;
    send(link, parcel.envelope, parcel, parcel.records.get(), link.cursor - parcel.records.get());
}

void BatchSender::send(Link& link, Envelope& envelope, Request& request, const void* payload, size_t bytes) {
    // A bulk transfer takes no buffer, and so counts for little.
    const size_t weight = weight_of_envelope + std::min(bytes + link.reply_size, largest_eager);
    link.weight += weight;
    weight_ += weight;
    link.weight_since_asked += weight;
    envelope.wants_reply |= link.reply_size != 0 || link.weight_since_asked >= asking_interval;
    if (envelope.wants_reply != 0) {
        link.asked = link.sequence;
        link.weight_since_asked = 0;
    }
    envelope.sequence = link.sequence++;
    envelope.source = worker_.network().directory->own_pe();
    envelope.worker = worker_number_;
    link.sent.push_back({weight, std::exchange(link.reply_size, 0), {}});
    if (!link.fetches.empty()) link.sent.back().fetches.swap(link.fetches);

    const size_t header_size = envelope.cargo == Cargo::records ? short_envelope : sizeof envelope;
    worker_.send_message(request, link.endpoint, request_message_id, bytes_of(envelope).substr(0, header_size),
                         {static_cast<const char*>(payload), bytes}, UCP_AM_SEND_FLAG_REPLY | bulk_protocol(bytes));
}

void BatchSender::ask_for_reply(Link& link) {
    if (link.parcel != nullptr) return send_open(link, true);
    if (link.sent.empty() || link.asked == link.sequence - 1) return;
    auto* note = new Note(link.pe);
    note->envelope.wants_reply = 1;
    send(link, note->envelope, *note, nullptr, 0);
}

Ticket BatchSender::send_now(Link& link) {
    send_open(link, true);
    return link.ticket(link.sequence - 1);
}

void BatchSender::post(int pe, uint64_t tag, std::string message, bool counted) {
    if (message.size() > largest_record_data) {
        Link& link = link_to(pe);
        if (link.parcel != nullptr) send_open(link, false);
        list_unfinished(link);
        if (counted) link.last_message = link.sequence;
        auto* letter = new Letter(pe, std::move(message));
        letter->envelope = {0, 0, 0, Cargo::message, 0, 0, tag, 0, pe};
        return send(link, letter->envelope, *letter, letter->text.data(), letter->text.size());
    }
    const size_t size = 2 * word + round_up(message.size(), word);
    Link& link = make_room(pe, pe, size, false);
    store_bytes(link.cursor + size - word, uint64_t{0});
    store_bytes(link.cursor, Head::of(RecordKind::message, message.size(), {}));
    store_bytes(link.cursor + word, tag);
    copy(link.cursor + 2 * word, message.data(), message.size());
    link.cursor += size;
    if (counted) link.last_message = link.sequence;
    send_open(link, false);
}

Ticket BatchSender::ask_for_key(int pe, Address address, PackedKey& key) {
    Link& link = make_room(pe, pe, word + sizeof key, false);
    store_bytes(link.cursor, Head::of(RecordKind::key, 0, address));
    link.cursor += word;
    link.last_message = link.sequence;
    expect(link, {reinterpret_cast<char*>(&key), sizeof key, 1, 0});
    return send_now(link);
}

Link& BatchSender::make_way_for_bulk(int target) {
    Link& link = link_to(worker_.network().gateway(target));
    for (;;) {
        if (link.parcel != nullptr) send_open(link, false);
        if (window_is_open(link)) break;
        wait_for_window(link);
    }
    list_unfinished(link);
    link.last_operation = link.sequence;
    return link;
}

void BatchSender::bulk_put(int target, Address address, const void* source, size_t bytes, BulkPut* source_free) {
    Link& link = make_way_for_bulk(target);
    if (has_new_fence_.exchange(false, std::memory_order_relaxed)) fences_++;
    const bool may_overtake = std::exchange(link.fences_before_bulk, fences_) == fences_;
    const Envelope envelope{0, 0, 0, Cargo::bulk_put, 1, may_overtake, address.bits, 0, target};
    if (source_free != nullptr) return send(link, source_free->envelope = envelope, *source_free, source, bytes);
    auto* note = new Note(link.pe);
    send(link, note->envelope = envelope, *note, source, bytes);
}

Ticket BatchSender::bulk_get(int target, Address address, void* dest, size_t bytes) {
    Link& link = make_way_for_bulk(target);
    const auto length = static_cast<uint32_t>(bytes);
    expect(link, {static_cast<char*>(dest), length, 1, 0});
    auto* note = new Note(link.pe);
    note->envelope = {0, 0, 0, Cargo::bulk_get, 1, 0, address.bits, length, target};
    send(link, note->envelope, *note, nullptr, 0);
    return link.ticket(link.sequence - 1);
}

void BatchSender::start_completing(Scope scope, FunctionRef<bool(int)> chosen, std::vector<Ticket>& tickets) {
    for_each_unfinished([&](Link& link) {
        const uint64_t last = std::max(link.last_operation, scope == Scope::operations ? 0 : link.last_message);
        if (last <= link.completed || !chosen(link.pe)) return;
        if (link.asked < last) ask_for_reply(link);
        tickets.push_back(link.ticket(last));
    });
}

void BatchSender::send_open_batches() {
    for (Link* link : open_) {
        link->listed_open = false;
        if (link->parcel != nullptr) send_open(*link, false);
    }
    open_.clear();
    any_open_.store(false, std::memory_order_relaxed);
}

void BatchSender::tick() {
    for_each_unfinished([this](Link& link) {
        if (!link.listed_open) ask_for_reply(link);
    });
    send_open_batches();
}

void BatchSender::receive_reply(const Envelope& envelope, void* data, size_t length, bool deferred) {
    const bool from_a_pe = envelope.source >= 0 && envelope.source < worker_.network().directory->size();
    Link* link = from_a_pe ? links_[envelope.source] : nullptr;
    // A plain acknowledgement may have been overtaken by a later one.
    if (link != nullptr && envelope.sequence != 0 && envelope.sequence <= link->completed && length == 0) return;
    const size_t index = link != nullptr ? envelope.sequence - link->completed - 1 : 0;
    if (link == nullptr || index >= link->sent.size() || length != link->sent[index].reply_size ||
        (deferred && (length == 0 || link->sent[index].fetches[0].block != length))) {
        fail("refused a malformed reply from PE %d", envelope.source);
    }
    Link::Sent& sent = link->sent[index];
    link->applied = std::max(link->applied, envelope.sequence);
    if (deferred) {
        auto* reply = new BulkReply(*this, *link, sent);
        const ucp_request_param_t params = worker_.message_receive_parameters(*reply);
        return worker_.track(*reply,
                             ucp_am_recv_data_nbx(worker_.handle(), data, sent.fetches[0].dest, length, &params));
    }
    const char* next = static_cast<const char*>(data);
    for (const Fetch& fetch : std::span(sent.fetches).first(length != 0 ? sent.fetches.size() : 0)) {
        if (fetch.count == 1) {
            copy(fetch.dest, next, fetch.block);
        } else {
            copy_strided(fetch.dest, next, {fetch.block, fetch.count, fetch.stride, fetch.block});
        }
        next += size_t{fetch.block} * fetch.count;
    }
    sent.reply_size = 0;
    retire(*link);
}

void BatchSender::retire(Link& link) {
    uint64_t completed = link.completed.load(std::memory_order_relaxed);
    for (; completed < link.applied && link.sent.front().reply_size == 0; completed++) {
        Link::Sent& sent = link.sent.front();
        link.weight -= sent.weight;
        weight_ -= sent.weight;
        if (sent.fetches.capacity() != 0 && spare_fetch_lists_.size() < spare_fetch_lists) {
            spare_fetch_lists_.push_back(std::move(sent.fetches));
            spare_fetch_lists_.back().clear();
        }
        link.sent.pop_front();
        if (link.sent.empty() && link.parcel == nullptr)
            unfinished_count_.store(unfinished_count_ - 1, std::memory_order_release);
    }
    link.completed.store(completed, std::memory_order_release);
}

}  // namespace quietus::spml
