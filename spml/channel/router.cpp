#include "spml/channel/router.h"

#include <cstring>
#include <mutex>

#include "spml/wait.h"

namespace quietus::spml {
namespace {

constexpr size_t most_held = 1024;

// The bytes of a plain put or get; zero for other operations.
size_t transfer_size(const Router::Operation& operation) {
    if (const auto* put = std::get_if<PutRecord>(&operation)) return put->bytes;
    const auto* get = std::get_if<GetRecord>(&operation);
    return get != nullptr ? get->bytes : 0;
}

}  // namespace

// A run of operations for one PE ends when its thread waits, and when all of it has completed.
Router::Peer& Router::peer_of(int pe) {
    if (runs_have_ended_.load(std::memory_order_relaxed)) runs_have_ended_ = false, run_++;
    Peer& peer = peers_[pe];
    peer.pe = pe;
    const bool has_ended =
        std::exchange(peer.run, run_) != run_ || (sender_.last_unfinished(pe) == 0 && !native_.is_unfinished(pe));
    if (has_ended && peer.held.empty()) peer.run_length = 0;
    return peer;
}

bool Router::would_batch(int pe, size_t count) {
    if (choice_.transfers != ChannelChoice::Transfers::adaptive)
        return choice_.transfers == ChannelChoice::Transfers::batched;
    return peer_of(pe).run_length + count > long_run;
}

bool Router::takes_batch(const Peer& peer, const Operation& operation, Options options) const {
    if (std::holds_alternative<AtomicRecord>(operation)) return choice_.atomics == ChannelChoice::Atomics::batched;
    if (choice_.batches_puts && std::holds_alternative<PutRecord>(operation)) return true;
    const size_t bytes = transfer_size(operation);
    if (bytes == 0 || choice_.transfers == ChannelChoice::Transfers::batched) return true;
    return choice_.transfers == ChannelChoice::Transfers::adaptive && bytes <= largest_record_data &&
           (options.prefers_batch || peer.run_length > long_run);
}

void Router::prepare_native(int pe, const Operation& operation) {
    if (const auto* put = std::get_if<PutRecord>(&operation)) return native_.prepare(pe, put->dest, put->bytes);
    if (const auto* get = std::get_if<GetRecord>(&operation)) return native_.prepare(pe, get->source, get->bytes);
    const auto& record = std::get<AtomicRecord>(operation);
    native_.prepare(pe, record.dest, record.atomic.width);
}

void Router::issue(int pe, const Operation& operation, Request* done, Options options) {
    Peer& peer = peer_of(pe);
    peer.run_length++;
    options.prefers_batch = takes_batch(peer, operation, options);
    if (!options.prefers_batch) {
        // Fences between batches and native operations would each cost a round trip to the target's CPU.
        const bool is_fenced = options.follows_fence || peer.fences != fences_;
        if (is_fenced && !takes_batch(peer, operation, {.prefers_batch = true})) peer.run_length = 0;
        prepare_native(pe, operation);
    }
    if (peer.held.size() >= most_held) wait_for_room(peer);
    options.follows_fence |= std::exchange(peer.fences, fences_) != fences_;
    if (peer.held.empty() && is_free_to_go(peer, operation, options))
        return start(peer, operation, done, options, MayWait::yes);
    hold(peer, operation, done, options);
}

void Router::wait_for_room(Peer& peer) {
    worker_.unlock();
    wait_for_peer(Switch::never, peer.pe, [&] {
        const std::lock_guard guard(worker_);
        return peer.held.size() < most_held;
    });
    worker_.lock();
}

// For the oldest operation that has not been issued. If it is not free to go, `peer.earlier` says when to ask again.
bool Router::is_free_to_go(Peer& peer, const Operation& operation, Options& options) {
    if (std::exchange(options.follows_fence, false)) {
        native_.flush(peer.pe, &peer.earlier);
        peer.fenced_batch = sender_.last_unfinished(peer.pe);
        sender_.note_fence();
    }
    if (!takes_batch(peer, operation, options))
        sender_.complete(peer.pe, std::exchange(peer.fenced_batch, 0), &peer.earlier);
    return peer.earlier.test();
}

void Router::start(Peer& peer, const Operation& operation, Request* done, Options options, MayWait may_wait) {
    const int pe = peer.pe;
    if (takes_batch(peer, operation, options)) {
        const auto send = [&]<class Record>(const Record& record) {
            if constexpr (std::is_same_v<Record, Completion>) {
                native_.flush(pe, done);
                sender_.complete(pe, sender_.last_unfinished(pe), done);
            } else {
                sender_.issue(pe, record, done, may_wait);
            }
        };
        return std::visit(send, operation);
    }
    if (!std::exchange(peer.is_listed_for_fence, true)) native_since_fence_.push_back(&peer);
    if (const auto* put = std::get_if<PutRecord>(&operation))
        return native_.put(pe, put->dest, put->source, put->bytes, done);
    if (const auto* get = std::get_if<GetRecord>(&operation))
        return native_.get(pe, get->dest, get->source, get->bytes, done);
    const auto& record = std::get<AtomicRecord>(operation);
    native_.atomic(pe, record.dest, record.atomic, record.fetched, done);
}

void Router::hold(Peer& peer, const Operation& operation, Request* done, Options options) {
    if (peer.held.empty()) holding_.push_back(&peer);
    holds_any_ = true;
    sender_.refuse_appends(peer.pe);
    Held& held = peer.held.emplace_back(Held{operation, done, options, nullptr});
    if (done == nullptr) return;
    auto* put = std::get_if<PutRecord>(&held.operation);
    if (put == nullptr || put->bytes > largest_record_data) return done->add_part(peer.pe);
    held.data.reset(new char[put->bytes]);
    put->source = std::memcpy(held.data.get(), put->source, put->bytes);
    held.done = nullptr;
}

bool Router::release_held() {
    struct CopiedPut : Request {
        std::unique_ptr<char[]> data;
    };
    bool released = false;
    std::erase_if(holding_, [&](Peer* peer) {
        while (!peer->held.empty() && peer->earlier.test() &&
               is_free_to_go(*peer, peer->held.front().operation, peer->held.front().options)) {
            Held held = std::move(peer->held.front());
            peer->held.pop_front();
            CopiedPut* copied = held.data != nullptr ? new CopiedPut : nullptr;
            start(*peer, held.operation, copied != nullptr ? copied : held.done, held.options, MayWait::no);
            if (copied != nullptr) copied->data = std::move(held.data), delete_when_done(copied);
            if (held.done != nullptr) held.done->finish_part();
            released = true;
        }
        sender_.refuse_appends(peer->pe);
        return peer->held.empty();
    });
    holds_any_.store(!holding_.empty(), std::memory_order_release);
    // The thread that issued them may be waiting for what they cause, and has sent its open batches already.
    if (released) sender_.send_open_batches();
    return released;
}

void Router::fence() {
    fences_++;
    for (Peer* peer : native_since_fence_) {
        peer->is_listed_for_fence = false;
        sender_.refuse_appends(peer->pe);
    }
    native_since_fence_.clear();
}

bool Router::complete(BatchSender::Scope scope, FunctionRef<bool(int)> chosen, Request* done) {
    bool is_unfinished = sender_.complete(scope, chosen, done);
    if (!choice_.uses_native()) return is_unfinished;
    end_runs();
    for (Peer* peer : holding_) {
        if (!chosen(peer->pe)) continue;
        is_unfinished = true;
        if (done != nullptr) hold(*peer, Completion{}, done, {});
    }
    native_.for_each_unfinished([&](int pe) {
        if (!chosen(pe)) return;
        is_unfinished = true;
        native_.flush(pe, done);
    });
    return is_unfinished;
}

}  // namespace quietus::spml
