// The sending end of batches: a buffer for each receiver, sequence numbers, replies, and the window that bounds memory.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "spml/batch_format.h"
#include "spml/ucx_worker.h"
#include "spml/wait.h"

namespace quietus::spml {

// Where a part of a reply goes: `count` blocks, `stride` bytes apart.
struct Fetch {
    char* dest;
    uint32_t block;
    uint32_t count;
    size_t stride;
};

class Parcel;

// A bulk put that its thread waits for.
struct BulkPut : Completion {
    using Completion::Completion;
    Envelope envelope{};
};

// One worker's stream of batches to one PE.
struct Link {
    // The open batch. `room` covers the records and their reply.
    char* cursor = nullptr;
    size_t room = 0;
    int selected = -1;
    uint64_t sequence = 1;
    // The last batches with operations of the program, and with messages of its collectives.
    uint64_t last_operation = 0;
    uint64_t last_message = 0;
    std::vector<Fetch> fetches;
    size_t reply_size = 0;
    Parcel* parcel = nullptr;

    struct Sent {
        size_t weight;
        size_t reply_size;  // zero once the reply is in
        std::vector<Fetch> fetches;
    };
    std::deque<Sent> sent;  // from sequence number `completed + 1`
    uint64_t asked = 0;     // the last batch that will be answered
    uint64_t applied = 0;
    std::atomic<uint64_t> completed{0};
    size_t weight = 0;
    size_t weight_since_asked = 0;
    uint64_t fences_before_bulk = 0;  // the sender's count at the last bulk put

    int pe = 0;
    ucp_ep_h endpoint = nullptr;
    bool listed_open = false;
    bool listed_unfinished = false;

    Ticket ticket(uint64_t batch) const { return {&completed, batch, pe}; }
};

// Every call is made under the worker's lock. Those that may wait for the window release it meanwhile.
class BatchSender {
public:
    BatchSender(UcxWorker& worker, uint8_t worker_number, int job_size);
    ~BatchSender();
    BatchSender(const BatchSender&) = delete;
    BatchSender& operator=(const BatchSender&) = delete;

    // Makes room in the open batch for a record aimed at `target`, and for what it fetches. May wait.
    [[gnu::always_inline]] Link& reserve(int target, size_t record_size, size_t reply_size) {
        const int pe = worker_.network().gateway(target);
        const size_t bytes = record_size + reply_size;
        if (Link* link = try_reserve(pe, target, bytes)) return *link;
        return take_room(make_room(pe, target, bytes, true), bytes);
    }
    // Null unless the open batch for the receiver `pe` is ready for the record as it is.
    [[gnu::always_inline]] Link* try_reserve(int pe, int target, size_t bytes) {
        Link* link = links_[pe];
        if (link == nullptr || link->room < bytes || link->selected != target) [[unlikely]] {
            return nullptr;
        }
        return &take_room(*link, bytes);
    }
    [[gnu::always_inline]] static void expect(Link& link, Fetch fetch) {
        // Field by field: copied whole from the stack, it would stall a wide load.
        Fetch& added = link.fetches.emplace_back();
        added.dest = fetch.dest, added.block = fetch.block, added.count = fetch.count, added.stride = fetch.stride;
        link.reply_size += size_t{fetch.block} * fetch.count;
    }
    // Sends the open batch now. The ticket is done when all its records are.
    Ticket send_now(Link& link);

    // These send at once, and never wait. A message that is not `counted` does not keep the worker from settling.
    void post(int pe, uint64_t tag, std::string message, bool counted);
    Ticket ask_for_key(int pe, Address address, PackedKey& key);

    // The source of a put stays in use until `source_free` is done or, without one, until it completes. Both may wait.
    void bulk_put(int target, Address address, const void* source, size_t bytes, BulkPut* source_free);
    Ticket bulk_get(int target, Address address, void* dest, size_t bytes);

    enum class Scope { operations, messages_too };
    // Asks for the acknowledgements that are missing from the chosen PEs, and adds a ticket for each.
    void start_completing(Scope scope, FunctionRef<bool(int)> chosen, std::vector<Ticket>& tickets);
    void send_open_batches();
    // Sends what is open, and asks links that have gone quiet for their acknowledgement.
    void tick();

    // These three need no lock.
    void note_fence() { has_new_fence_.store(true, std::memory_order_relaxed); }
    bool has_open_batches() const { return any_open_.load(std::memory_order_relaxed); }
    bool has_unfinished_links() const { return unfinished_count_.load(std::memory_order_acquire) != 0; }

private:
    friend class Parcel;
    class BulkReply;

    static Link& take_room(Link& link, size_t bytes) {
        link.room -= bytes;
        link.last_operation = link.sequence;
        return link;
    }
    Link& link_to(int pe);
    Link& make_room(int pe, int target, size_t bytes, bool may_wait);
    Link& make_way_for_bulk(int target);
    bool window_is_open(const Link& link) const;
    void wait_for_window(Link& link);
    void open(Link& link);
    void send_open(Link& link, bool wants_reply);
    void ask_for_reply(Link& link);
    void send(Link& link, Envelope& envelope, Request& request, const void* payload, size_t bytes);
    void list_unfinished(Link& link);
    void for_each_unfinished(FunctionRef<void(Link&)> visit);

    void receive_reply(const Envelope& envelope, void* data, size_t length, bool deferred);
    void retire(Link& link);

    UcxWorker& worker_;
    uint8_t worker_number_;
    Mapping link_table_;  // indexed by PE; only the pages that are used exist
    Link** links_ = nullptr;
    std::deque<Link> link_storage_;
    std::vector<Link*> open_;
    std::vector<Link*> unfinished_;
    std::atomic<bool> any_open_{false};
    std::atomic<size_t> unfinished_count_{0};
    size_t weight_ = 0;
    std::atomic<bool> has_new_fence_{false};
    uint64_t fences_ = 0;

    size_t batch_size_ = 0;
    std::vector<std::unique_ptr<Parcel>> parcels_;
    std::vector<Parcel*> free_parcels_;
    std::vector<std::vector<Fetch>> spare_fetch_lists_;
};

}  // namespace quietus::spml
