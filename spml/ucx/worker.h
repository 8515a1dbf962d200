// A UCX worker with its lock, its endpoints and its messages.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/ending/gate.h"
#include "common/threads/biased_lock.h"
#include "spml/request.h"

namespace quietus::spml {

class UcxContext;
// UCX's own objects, which only the source files of this folder look into.
struct WorkerHandle;
struct Endpoint;
struct RendezvousPayload;

struct ActiveMessage {
    std::string_view header;
    std::string_view payload;
    // Instead of the payload, if that is still with the sender: `fetch_payload` brings it.
    RendezvousPayload* rendezvous;
    size_t length;
    Endpoint* reply_to;  // null unless the sender asked for one
};

struct SendOptions {
    bool by_rendezvous = false;
    bool with_reply_endpoint = false;
};

// Everything but the lock itself is for the holder of the lock. An operation adds a part to its request, unless it
// finishes at once, and its buffers stay where they are until then.
class UcxWorker {
public:
    // Null, and `error` says why, if UCX cannot make one.
    static std::unique_ptr<UcxWorker> create(UcxContext& context, std::string& error);
    UcxWorker(UcxContext& context, WorkerHandle* handle);
    ~UcxWorker();
    UcxWorker(const UcxWorker&) = delete;
    UcxWorker& operator=(const UcxWorker&) = delete;

    // Parks the thread instead if another is tearing the PE down.
    [[gnu::always_inline]] void lock() {
        lock_.lock();
        if (gate_count.load(std::memory_order_relaxed) != open_count_) [[unlikely]] {
            turn_away();
        }
    }
    bool try_lock() { return lock_.try_lock(); }
    [[gnu::always_inline]] void unlock() { lock_.unlock(); }
    // Succeeds for a thread that has had the worker to itself lately.
    [[gnu::always_inline]] bool try_lock_cheaply() {
        if (!lock_.enter_by_favour()) return false;
        if (gate_count.load(std::memory_order_relaxed) == open_count_) return true;
        return unlock_cheaply(), false;
    }
    void unlock_cheaply() { lock_.leave_by_favour(); }
    // Lets go of the lock meanwhile.
    void await(Request& request) {
        if (request.test()) return;
        unlock();
        request.await(Switch::never);
        lock();
    }

    UcxContext& context() const { return context_; }
    // For work that may still be unfinished when the call returns.
    static void note_unfinished_work();
    // Null once the worker is destroyed.
    WorkerHandle* handle() const { return handle_; }
    std::string address() const;
    // It leads to the first worker of `pe`. Null once the endpoints are closed.
    Endpoint* endpoint(int pe);
    // Adds those of its endpoints.
    void list_devices(std::string& devices) const;

    // The handler runs inside `progress`, and must not wait.
    void receive_messages(unsigned id, std::function<void(const ActiveMessage&)> handler);
    void send_message(Request& request, int pe, Endpoint* endpoint, unsigned id, std::string_view header,
                      std::string_view payload, SendOptions options);
    void fetch_payload(Request& request, int pe, RendezvousPayload* payload, void* dest, size_t bytes);
    void send_tagged(Request& request, int pe, uint64_t tag, const void* data, size_t bytes);
    void receive_tagged(Request& request, int pe, uint64_t tag, void* data, size_t bytes);

    // Returns whether it did any work.
    bool progress();
    // After this has succeeded, the descriptor becomes readable as soon as there is work.
    bool arm();
    int descriptor() const;

    // Later messages are dropped: they are acknowledgements and queries that no PE waits for.
    void close_endpoints();
    static bool any_has_operations();
    void destroy();

private:
    void turn_away();
    void report_link_error();

    BiasedLock lock_;
    unsigned open_count_;
    UcxContext& context_;
    WorkerHandle* handle_;
    std::unordered_map<int, Endpoint*> endpoints_;
    std::unordered_map<unsigned, std::function<void(const ActiveMessage&)>> handlers_;
    Request closing_;
    bool is_closed_ = false;
};

}  // namespace quietus::spml
