#include "spml/batch/sender.h"

#include <algorithm>
#include <mutex>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "spml/memory/directory.h"
#include "spml/progress/engine.h"
#include "spml/progress/stress.h"
#include "spml/ucx/context.h"
#include "spml/wait.h"

namespace quietus::spml {
namespace {

// Unacknowledged bytes, with the replies that they call for. Acknowledgements are asked for well before the limit.
size_t link_window() { return shrunk_if_stressed(2 * mebibyte); }
constexpr size_t worker_window = 12 * mebibyte;
constexpr size_t weight_of_header = 256;
constexpr size_t buffer_pool = 16 * mebibyte;
constexpr size_t smallest_batch = 2 * largest_record_data;
constexpr size_t most_spare_lists = 8;
constexpr size_t largest_bulk = gibibyte;
constexpr MessageHeader empty_batch{0, 0, 0, PayloadKind::records, 1, 0, 0, 0, 0, 0};  // which asks for a reply

}  // namespace

// As a request, it is done when UCX has sent it.
struct BatchBuffer : Request {
    explicit BatchBuffer(size_t size) : records(new char[size]) {}

    MessageHeader header{};
    std::unique_ptr<char[]> records;
};

// One that takes no buffer of the pool.
struct BatchSender::LoneMessage : Request {
    MessageHeader header{};
    std::string text;
};

// The reply to a bulk get, while it comes in by rendezvous.
struct BatchSender::IncomingReply : Request {
    IncomingReply(BatchSender& sender, Link& link, Link::Sent& sent) : sender(sender), link(link), sent(sent) {}
    ~IncomingReply() {
        sent.reply_size = 0;
        sender.retire(link);
    }

    BatchSender& sender;
    Link& link;
    Link::Sent& sent;
};

BatchSender::BatchSender(UcxWorker& worker, Deadline& deadline, uint8_t worker_number, int job_size,
                         const Relays& relays)
    : worker_(worker),
      deadline_(deadline),
      relays_(relays),
      worker_number_(worker_number),
      link_table_(Mapping::zeroed(job_size * sizeof(void*))) {
    if (!link_table_) fail("out of memory");
    links_ = reinterpret_cast<Link**>(link_table_.data());
    worker.receive_messages(reply_message_id, [this](const ActiveMessage& reply) { receive_reply(reply); });
}

BatchSender::~BatchSender() = default;

const Directory& BatchSender::directory() const { return *worker_.context().directory; }

Link& BatchSender::link_to(int pe) {
    if (links_[pe] != nullptr) return *links_[pe];
    const size_t receivers = relays_.are_used() ? directory().machines() : directory().size();
    batch_size_ = std::clamp(round_down(buffer_pool / receivers, kibibyte), smallest_batch, largest_batch);
    Link& link = link_storage_.emplace_back();
    link.pe = pe;
    link.endpoint = worker_.endpoint(pe);
    links_[pe] = &link;
    return link;
}

Link& BatchSender::make_room(int pe, int target, size_t bytes, MayWait may_wait) {
    Link& link = link_to(pe);
    while (link.room < bytes + word) {
        if (link.buffer != nullptr) {
            send_full(link, may_wait);
        } else if (may_wait == MayWait::no || window_is_open(link)) {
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

void BatchSender::send_full(Link& link, MayWait may_wait) {
    deadline_.clear();
    send_open(link, false);
    uint64_t oldest = Deadline::never;
    for (const Link* other : open_) {
        if (other->buffer != nullptr && other->opened_at < oldest) oldest = other->opened_at;
    }
    if (oldest != Deadline::never) engine.set(deadline_, oldest);
    if (may_wait == MayWait::no) return;
    // A loop of puts never waits, so this is where it collects replies and serves the others.
    for (int turns = 0; turns < 8 && worker_.progress(); turns++) continue;
    has_served_ = true;
}

// For a batch that has just been opened. It never leaves at once after a full one, or if other iterations will join it.
void BatchSender::set_deadline(Link& link) {
    const bool continues_run = std::exchange(has_served_, false);
    if (!continues_run && open_count_ == 1 && this_thread.task == nullptr && deadline_.is_urgent(link.opened_at)) {
        send_open(link, false);
        return deadline_.note_help(link.opened_at, now(), true);
    }
    engine.set(deadline_, link.opened_at);
    if (continues_run) engine.note_polling(link.opened_at);
}

bool BatchSender::window_is_open(const Link& link) const {
    const bool has_buffer = !free_buffers_.empty() || buffers_.size() * batch_size_ < buffer_pool;
    return has_buffer && link.window.is_below(link_window()) && window_.is_below(worker_window);
}

void BatchSender::wait_for_window(Link& link) {
    if (link.window.is_below(link_window())) for_each_unfinished([this](Link& other) { ask_for_reply(other); });
    worker_.unlock();
    wait_for_peer(Switch::never, link.pe, [&] {
        const std::lock_guard guard(worker_);
        return window_is_open(link);
    });
    worker_.lock();
}

void BatchSender::open(Link& link) {
    if (free_buffers_.empty()) {
        free_buffers_.push_back(buffers_.emplace_back(std::make_unique<BatchBuffer>(batch_size_)).get());
    }
    link.buffer = free_buffers_.back();
    free_buffers_.pop_back();
    link.cursor = link.buffer->records.get();
    link.room = batch_size_;
    link.opened_at = now();
    open_count_.store(open_count_ + 1, std::memory_order_relaxed);
    link.selected = link.pe;
    if (!link.expected.has_capacity() && !spare_lists_.empty()) {
        link.expected = std::move(spare_lists_.back());
        spare_lists_.pop_back();
    }
    list_unfinished(link);
    if (!std::exchange(link.listed_open, true)) open_.push_back(&link);
}

// A link is unfinished from here until `retire` finds nothing open and nothing sent.
void BatchSender::list_unfinished(Link& link) {
    if (link.sent.empty()) unfinished_count_.store(unfinished_count_ + 1, std::memory_order_relaxed);
    if (!std::exchange(link.listed_unfinished, true)) unfinished_.push_back(&link);
    UcxWorker::note_unfinished_work();
}

void BatchSender::for_each_unfinished(FunctionRef<void(Link&)> visit) {
    std::erase_if(unfinished_, [](Link* link) {
        link->listed_unfinished = link->buffer != nullptr || !link->sent.empty();
        return !link->listed_unfinished;
    });
    for (Link* link : unfinished_) visit(*link);
}

void BatchSender::send_open(Link& link, bool wants_reply) {
    BatchBuffer& buffer = *std::exchange(link.buffer, nullptr);
    link.room = 0;
    buffer.header = {};
    buffer.header.wants_reply = wants_reply;
    send(link, buffer.header, buffer, buffer.records.get(), link.cursor - buffer.records.get());
    const auto recycle = [](Request& sent, void* self) {
        static_cast<BatchSender*>(self)->free_buffers_.push_back(static_cast<BatchBuffer*>(&sent));
    };
    buffer.then(recycle, this);
    open_count_.store(open_count_ - 1, std::memory_order_relaxed);
    if (open_count_ == 0) deadline_.cancel();
}

void BatchSender::send(Link& link, MessageHeader& header, Request& sent, const void* payload, size_t bytes) {
    // A bulk transfer takes no buffer, and so counts for little. Remote calls are held back by the PE that runs them.
    const size_t size = weight_of_header + std::min(bytes + link.reply_size, largest_eager);
    const size_t weight = header.kind == PayloadKind::calls ? 0 : size;
    link.window.take(weight);
    window_.take(weight);
    link.weight_since_asked += size;
    const bool is_expected = !link.expected.fetches.empty() || !link.expected.waiters.empty();
    header.wants_reply |= is_expected || link.weight_since_asked >= link_window() / 4;
    if (header.wants_reply != 0) {
        link.asked = link.sequence;
        link.weight_since_asked = 0;
    }
    header.sequence = link.sequence++;
    header.source = directory().own_pe();
    header.worker = worker_number_;
    header.job = directory().job();
    link.sent.push_back({weight, std::exchange(link.reply_size, 0), {}});
    if (is_expected) std::swap(link.sent.back().expected, link.expected);

    const size_t header_size = header.kind == PayloadKind::records ? short_header : sizeof header;
    worker_.send_message(sent, link.pe, link.endpoint, request_message_id, bytes_of(header).substr(0, header_size),
                         {static_cast<const char*>(payload), bytes},
                         {.by_rendezvous = header.kind == PayloadKind::bulk_put && bytes > largest_eager,
                          .with_reply_endpoint = header.sequence == 1});
}

void BatchSender::send_alone(Link& link, const MessageHeader& header, const void* payload, size_t bytes,
                             Request* sent) {
    auto* message = new LoneMessage;
    send(link, message->header = header, *message, payload, bytes);
    delete_when_done(message, sent);
}

void BatchSender::ask_for_reply(Link& link) {
    if (link.buffer != nullptr) return send_open(link, true);
    if (link.sent.empty() || link.asked == link.sequence - 1) return;
    send_alone(link, empty_batch, nullptr, 0, nullptr);
}

bool BatchSender::ping(int pe) {
    Link& link = link_to(pe);
    if (link.completed < link.pinged) return false;
    if (link.buffer != nullptr) send_open(link, false);
    list_unfinished(link);
    link.pinged = link.sequence;
    send_alone(link, empty_batch, nullptr, 0, nullptr);
    return true;
}

void BatchSender::complete(Link& link, uint64_t batch, Request* done) {
    if (batch <= link.completed) return;
    const bool is_open = batch == link.sequence;
    if (done != nullptr) {
        done->add_part(link.pe);
        link.was_awaited = true;
        (is_open ? link.expected : link.sent[batch - link.completed - 1].expected).waiters.push_back(done);
        // Other iterations may add to the batch. It leaves when the thread waits.
        if (is_open && this_thread.task != nullptr) return;
    }
    if (link.asked < batch) ask_for_reply(link);
}

void BatchSender::send_text(int pe, const MessageHeader& header, std::string text, bool counted) {
    Link& link = link_to(pe);
    if (link.buffer != nullptr) send_open(link, false);
    list_unfinished(link);
    if (counted) link.last_message = link.sequence;
    auto* message = new LoneMessage;
    message->text = std::move(text);
    send(link, message->header = header, *message, message->text.data(), message->text.size());
    delete_when_done(message);
}

void BatchSender::post_for_calls(int target, PayloadKind kind, uint64_t value, std::string payload) {
    send_text(relays_.receiver_for(target), {0, 0, 0, kind, 0, 0, 0, value, 0, target}, std::move(payload), true);
}

void BatchSender::post(int pe, uint64_t tag, std::string text, bool counted) {
    if (text.size() > largest_record_data)
        return send_text(pe, {0, 0, 0, PayloadKind::message, 0, 0, 0, tag, 0, pe}, std::move(text), counted);
    const MessageRecord record{tag, text};
    Link& link = make_room(pe, pe, record.size(), MayWait::no);
    record.write(claim(link, record.size()), link);
    if (counted) link.last_message = link.sequence;
    send_open(link, false);
}

Link& BatchSender::make_way_for_bulk(int target, MayWait may_wait) {
    Link& link = link_to(relays_.receiver_for(target));
    for (;;) {
        if (link.buffer != nullptr) send_open(link, false);
        if (may_wait == MayWait::no || window_is_open(link)) break;
        wait_for_window(link);
    }
    list_unfinished(link);
    link.last_operation = link.sequence;
    return link;
}

void BatchSender::put_bulk(int target, const PutRecord& put, Request* done, MayWait may_wait) {
    const auto send_part = [&](Link& link, size_t offset, size_t bytes, bool wants_reply, bool may_overtake) {
        send_alone(link,
                   {0, 0, 0, PayloadKind::bulk_put, wants_reply, may_overtake, 0, (put.dest + offset).bits, 0, target},
                   static_cast<const char*>(put.source) + offset, bytes, done);
    };
    for (size_t offset = 0; offset < put.bytes; offset += largest_bulk) {
        Link& link = make_way_for_bulk(target, may_wait);
        if (has_new_fence_.exchange(false, std::memory_order_relaxed)) fences_++;
        const bool may_overtake = std::exchange(link.fences_before_bulk, fences_) == fences_;
        const size_t bytes = std::min(put.bytes - offset, largest_bulk);
        // Sending the start eagerly fills the rendezvous's round trip, unless another transfer fills it already.
        const bool has_head = !worker_.context().pins_memory() && !UcxWorker::any_has_operations();
        const size_t ahead = has_head ? eager_head_of(bytes) : 0;
        // If the last put was followed by a quiet, ask for the acknowledgement now; that saves the next quiet a
        // message.
        const bool asks = std::exchange(link.was_awaited, false);
        send_part(link, offset + ahead, bytes - ahead, asks && ahead == 0, may_overtake);
        if (ahead == 0) continue;
        link.last_operation = link.sequence;
        send_part(link, offset, ahead, asks, true);
    }
}

void BatchSender::get_bulk(int target, const GetRecord& get, Request* done, MayWait may_wait) {
    for (size_t offset = 0; offset < get.bytes; offset += largest_bulk) {
        Link& link = make_way_for_bulk(target, may_wait);
        const auto length = static_cast<uint32_t>(std::min(get.bytes - offset, largest_bulk));
        link.expect({static_cast<char*>(get.dest) + offset, length, 1, 0});
        send_alone(link, {0, 0, 0, PayloadKind::bulk_get, 1, 0, 0, (get.source + offset).bits, length, target}, nullptr,
                   0, nullptr);
        complete(link, link.last_operation, done);
    }
}

bool BatchSender::complete(Scope scope, FunctionRef<bool(int)> chosen, Request* done) {
    bool is_unfinished = false;
    for_each_unfinished([&](Link& link) {
        const uint64_t last = std::max(link.last_operation, scope == Scope::operations ? 0 : link.last_message);
        if (last <= link.completed || !chosen(link.pe)) return;
        is_unfinished = true;
        complete(link, last, done);
    });
    return is_unfinished;
}

bool BatchSender::send_open_batches() {
    const bool any = has_open_batches();
    for (Link* link : open_) {
        link->listed_open = false;
        if (link->buffer != nullptr) send_open(*link, false);
    }
    open_.clear();
    return any;
}

void BatchSender::ask_quiet_links(uint64_t time) {
    for_each_unfinished([&](Link& link) {
        if (link.buffer == nullptr && link.opened_at < time) ask_for_reply(link);
    });
}

void BatchSender::receive_reply(const ActiveMessage& reply) {
    delay_if_stressed();
    MessageHeader header{};
    if (reply.header.size() == short_header) std::memcpy(&header, reply.header.data(), short_header);
    if (header.job != directory().job()) return;
    const size_t length = reply.length;
    Link* link = header.source >= 0 && header.source < directory().size() ? links_[header.source] : nullptr;
    // A plain acknowledgement may have been overtaken by a later one.
    if (link != nullptr && header.sequence != 0 && header.sequence <= link->completed && length == 0) return;
    const size_t index = link != nullptr ? header.sequence - link->completed - 1 : 0;
    if (link == nullptr || index >= link->sent.size() || length != link->sent[index].reply_size ||
        (reply.rendezvous != nullptr && (length == 0 || link->sent[index].expected.fetches[0].block != length))) {
        fail("refused a malformed reply from PE %d", header.source);
    }
    Link::Sent& sent = link->sent[index];
    const std::span<const Fetch> fetches = sent.expected.fetches;
    link->applied = std::max(link->applied, header.sequence);
    if (reply.rendezvous != nullptr) {
        auto* incoming = new IncomingReply(*this, *link, sent);
        worker_.fetch_payload(*incoming, link->pe, reply.rendezvous, fetches[0].dest, length);
        return delete_when_done(incoming);
    }
    const char* next = reply.payload.data();
    for (const Fetch& fetch : fetches.first(length != 0 ? fetches.size() : 0)) {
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
    while (link.completed < link.applied && link.sent.front().reply_size == 0) {
        link.window.give_back(link.sent.front().weight);
        window_.give_back(link.sent.front().weight);
        Expected expected = std::move(link.sent.front().expected);
        link.sent.pop_front();
        link.completed.store(link.completed + 1, std::memory_order_release);
        if (link.sent.empty() && link.buffer == nullptr)
            unfinished_count_.store(unfinished_count_ - 1, std::memory_order_release);
        for (Request* waiter : expected.waiters) waiter->finish_part();
        if (expected.has_capacity() && spare_lists_.size() < most_spare_lists) {
            expected.fetches.clear();
            expected.waiters.clear();
            spare_lists_.push_back(std::move(expected));
        }
    }
}

}  // namespace quietus::spml
