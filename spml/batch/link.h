// What one worker has sent, and is about to send, to one PE.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "spml/memory/window.h"
#include "spml/request.h"

namespace quietus::spml {

struct BatchBuffer;
struct Endpoint;

// Where a part of a reply goes: `count` blocks, `stride` bytes apart.
struct Fetch {
    char* dest;
    uint32_t block;
    uint32_t count;
    size_t stride;
};

// What happens when a batch has been answered.
struct Expected {
    std::vector<Fetch> fetches;
    std::vector<Request*> waiters;  // each has the batch as one of its parts

    bool has_capacity() const { return fetches.capacity() != 0 || waiters.capacity() != 0; }
};

struct Link {
    // The open batch. `room` covers the records and their reply.
    char* cursor = nullptr;
    size_t room = 0;
    int selected = -1;  // the PE that the next record is for
    uint64_t sequence = 1;
    // The last batches with operations of the program, and with messages of its collectives.
    uint64_t last_operation = 0;
    uint64_t last_message = 0;
    size_t reply_size = 0;
    Expected expected;
    BatchBuffer* buffer = nullptr;
    uint64_t opened_at = 0;

    struct Sent {
        size_t weight;
        size_t reply_size;  // zero once the reply is in
        Expected expected;
    };
    std::deque<Sent> sent;  // from sequence number `completed + 1`
    uint64_t asked = 0;     // the last batch that will be answered
    uint64_t pinged = 0;
    uint64_t applied = 0;
    std::atomic<uint64_t> completed{0};  // iterations read it without the lock
    Window window;
    size_t weight_since_asked = 0;
    uint64_t fences_before_bulk = 0;  // the sender's count at the last bulk put

    int pe = 0;
    Endpoint* endpoint = nullptr;
    bool was_awaited = true;  // whether a quiet has followed the last bulk put
    bool listed_open = false;
    bool listed_unfinished = false;

    [[gnu::always_inline, gnu::flatten]] void expect(Fetch fetch) {
        // Field by field: copied whole from the stack, it would stall a wide load.
        Fetch& added = expected.fetches.emplace_back();
        added.dest = fetch.dest, added.block = fetch.block, added.count = fetch.count, added.stride = fetch.stride;
        reply_size += size_t{fetch.block} * fetch.count;
    }
};

}  // namespace quietus::spml
