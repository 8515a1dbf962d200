// A UCX worker with its lock, its endpoints and its requests.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "common/biased_lock.h"
#include "common/gate.h"
#include "spml/network.h"

namespace quietus::spml {

class UcxWorker;

// An operation handed to UCX. It stays where it is until `finish` has been called, under the worker's lock.
class Request {
public:
    explicit Request(int pe) : pe_(pe) {}
    virtual ~Request() = default;
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;

    int pe() const { return pe_; }

protected:
    void set_pe(int pe) { pe_ = pe; }

private:
    friend class UcxWorker;
    virtual void finish() = 0;

    UcxWorker* worker_ = nullptr;
    int pe_;
};

// A request that its thread waits for.
class Completion : public Request {
public:
    using Request::Request;
    bool done() const { return done_.load(std::memory_order_acquire); }
    void await() const;

private:
    void finish() override { done_.store(true, std::memory_order_release); }

    std::atomic<bool> done_{false};
};

// Everything but the lock itself is for the holder of the lock.
class UcxWorker {
public:
    // The worker is null, and `status` says why, if UCX cannot make one.
    UcxWorker(Network& network, ucs_status_t& status);
    ~UcxWorker() { destroy(); }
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

    Network& network() const { return network_; }
    ucp_worker_h handle() const { return worker_; }
    std::string address() const;
    // It leads to the first worker of `pe`. Null once the endpoints are closed.
    ucp_ep_h endpoint(int pe);
    void receive_messages(unsigned id, ucp_am_recv_callback_t handler, void* argument);
    // The header, like the payload, stays where it is until the request is finished.
    void send_message(Request& request, ucp_ep_h endpoint, unsigned id, std::string_view header,
                      std::string_view payload, uint32_t flags);

    // An operation starts as `track(request, ucp_..._nbx(..., &parameters))`, with parameters from one of these.
    ucp_request_param_t parameters(Request& request);
    ucp_request_param_t message_receive_parameters(Request& request);
    ucp_request_param_t tag_receive_parameters(Request& request);
    void track(Request& request, ucs_status_ptr_t result);
    bool has_requests() const { return requests_ != 0; }

    bool progress() {
        return worker_ != nullptr && !network_.board->job_has_failed && ucp_worker_progress(worker_) != 0;
    }
    // The closes count as requests. Later messages are dropped: acknowledgements and queries that no PE waits for.
    void close_endpoints();
    void destroy();

private:
    void turn_away();
    static void complete(void* handle, ucs_status_t status, void* request);
    void conclude(Request& request, ucs_status_t status);

    BiasedLock lock_;
    unsigned open_count_;
    Network& network_;
    ucp_worker_h worker_ = nullptr;
    std::unordered_map<int, ucp_ep_h> endpoints_;
    size_t requests_ = 0;
    bool is_closed_ = false;
};

// A request that nobody waits for, and that frees itself.
class Detached : public Request {
public:
    using Request::Request;

protected:
    void finish() override { delete this; }
};

}  // namespace quietus::spml
