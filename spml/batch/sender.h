// The sending end of batches: a buffer for each receiver, sequence numbers, replies, and the window that bounds memory.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/base/function_ref.h"
#include "spml/batch/records.h"
#include "spml/batch/relays.h"
#include "spml/progress/deadline.h"
#include "spml/ucx/worker.h"

namespace quietus::spml {

// Whether a call may wait for the window, and release the worker's lock meanwhile. If not, it exceeds the window.
enum class MayWait : bool { no, yes };

// Calls are made under the worker's lock, unless they say otherwise. `done`, which may be null, gets a part for
// whatever is still to happen.
class BatchSender {
public:
    // `deadline` is for its open batches.
    BatchSender(UcxWorker& worker, Deadline& deadline, uint8_t worker_number, int job_size, const Relays& relays);
    ~BatchSender();
    BatchSender(const BatchSender&) = delete;
    BatchSender& operator=(const BatchSender&) = delete;

    // The usual case in a run of small operations: a batch is open, and has room. Returns its link, or null.
    template <class Record>
    [[gnu::always_inline]] const Link* try_append(int target, const Record& record) {
        Link* link = try_reserve(relays_.receiver_for(target), target, record.size() + record.reply_size());
        if (link != nullptr) record.write(claim(*link, record.size()), *link);
        return link;
    }
    // Makes try_append fail for this target until the next `issue` for it.
    void refuse_appends(int target) {
        if (Link* link = links_[relays_.receiver_for(target)]) link->selected = -1;
    }

    // `done` is told when the operation's local buffer may be used again.
    template <class Record>
    void issue(int target, const Record& record, Request* done, MayWait may_wait) {
        if constexpr (std::is_same_v<Record, PutRecord>) {
            if (record.bytes > largest_record_data) return put_bulk(target, record, done, may_wait);
        } else if constexpr (std::is_same_v<Record, GetRecord>) {
            if (record.bytes > largest_record_data) return get_bulk(target, record, done, may_wait);
        }
        const int pe = relays_.receiver_for(target);
        const size_t bytes = record.size() + record.reply_size();
        Link* link = try_reserve(pe, target, bytes);
        const bool opens = link == nullptr;
        if (opens) link = &take_room(make_room(pe, target, bytes, may_wait), bytes);
        record.write(claim(*link, record.size()), *link);
        if (done != nullptr && record.reply_size() != 0) complete(*link, link->sequence, done);
        if (opens && link->buffer != nullptr) set_deadline(*link);
    }
    // Sends at once, and never waits. A message that is not `counted` does not keep the worker from settling.
    void post(int pe, uint64_t tag, std::string text, bool counted);
    // The same for a packet of remote calls or a credit. These are no part of a batch, nor of the batches' window.
    void post_for_calls(int target, PayloadKind kind, uint64_t value, std::string payload);

    // Asks for an acknowledgement, unless the last one that this asked for is still missing. Returns whether it did.
    bool ping(int pe);

    enum class Scope { operations, messages_too };
    // Asks for the acknowledgements that are missing from the chosen receivers. Returns whether there are any.
    bool complete(Scope scope, FunctionRef<bool(int)> chosen, Request* done);
    // The number of the last batch with an operation that may be for `target`; zero if they have all completed.
    uint64_t last_unfinished(int target) const {
        const Link* link = links_[relays_.receiver_for(target)];
        return link != nullptr && link->last_operation > link->completed ? link->last_operation : 0;
    }
    void complete(int target, uint64_t batch, Request* done) {
        if (batch != 0) complete(*links_[relays_.receiver_for(target)], batch, done);
    }
    // Returns whether there were any.
    bool send_open_batches();
    // Asks for the acknowledgements of the links that have opened no batch since `time`. That spares a later quiet its
    // round trip, and lets the worker come to rest.
    void ask_quiet_links(uint64_t time);

    // These need no lock.
    const Relays& relays() const { return relays_; }
    void note_fence() { has_new_fence_.store(true, std::memory_order_relaxed); }
    bool has_open_batches() const { return open_count_ != 0; }
    bool has_unfinished_links() const { return unfinished_count_.load(std::memory_order_acquire) != 0; }

private:
    struct LoneMessage;
    struct IncomingReply;

    // Null unless the open batch for the receiver `pe` is ready for the record as it is.
    [[gnu::always_inline]] Link* try_reserve(int pe, int target, size_t bytes) {
        Link* link = links_[pe];
        if (link == nullptr || link->room < bytes || link->selected != target) [[unlikely]] {
            return nullptr;
        }
        return &take_room(*link, bytes);
    }
    static Link& take_room(Link& link, size_t bytes) {
        link.room -= bytes;
        link.last_operation = link.sequence;
        return link;
    }
    static char* claim(Link& link, size_t size) { return std::exchange(link.cursor, link.cursor + size); }

    const Directory& directory() const;
    Link& link_to(int pe);
    Link& make_room(int pe, int target, size_t bytes, MayWait may_wait);
    Link& make_way_for_bulk(int target, MayWait may_wait);
    void put_bulk(int target, const PutRecord& put, Request* done, MayWait may_wait);
    void get_bulk(int target, const GetRecord& get, Request* done, MayWait may_wait);
    bool window_is_open(const Link& link) const;
    void wait_for_window(Link& link);
    void open(Link& link);
    void set_deadline(Link& link);
    void send_full(Link& link, MayWait may_wait);
    void send_text(int pe, const MessageHeader& header, std::string text, bool counted);
    void send_open(Link& link, bool wants_reply);
    void send_alone(Link& link, const MessageHeader& header, const void* payload, size_t bytes, Request* sent);
    void send(Link& link, MessageHeader& header, Request& sent, const void* payload, size_t bytes);
    void ask_for_reply(Link& link);
    void complete(Link& link, uint64_t batch, Request* done);
    void list_unfinished(Link& link);
    void for_each_unfinished(FunctionRef<void(Link&)> visit);

    void receive_reply(const ActiveMessage& reply);
    void retire(Link& link);

    UcxWorker& worker_;
    Deadline& deadline_;
    const Relays& relays_;
    uint8_t worker_number_;
    Mapping link_table_;  // indexed by PE; only the pages that are used exist
    Link** links_ = nullptr;
    std::deque<Link> link_storage_;
    std::vector<Link*> open_;  // some may have left since
    std::atomic<size_t> open_count_{0};
    bool has_served_ = false;  // the program has polled the worker after a full batch
    std::vector<Link*> unfinished_;
    std::atomic<size_t> unfinished_count_{0};
    Window window_;  // of all links together
    std::atomic<bool> has_new_fence_{false};
    uint64_t fences_ = 0;

    size_t batch_size_ = 0;
    std::vector<std::unique_ptr<BatchBuffer>> buffers_;
    std::vector<BatchBuffer*> free_buffers_;
    std::vector<Expected> spare_lists_;
};

}  // namespace quietus::spml
