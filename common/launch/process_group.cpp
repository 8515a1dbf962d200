#include "common/launch/process_group.h"

#include <sys/socket.h>

#include <cerrno>
#include <condition_variable>
#include <map>
#include <span>

#include "common/base/packing.h"
#include "common/ending/ending.h"
#include "common/ending/failure.h"
#include "common/launch/clients.h"
#include "common/launch/control_channel.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/system/event_loop.h"
#include "common/system/tcp.h"

namespace quietus {
namespace {

constexpr uint64_t look_interval_in_join = 100 * millisecond;
// A launcher that ends the job knows the right status, and a signal that all members get may still be on its way.
constexpr uint64_t wait_before_verdict = 300 * millisecond;
constexpr uint64_t longest_wait_to_send = 100 * millisecond;

// A fence goes up the tree as `arrived`, with the values that were put below, and comes down as `released`, with all.
struct News {
    enum Kind : uint32_t { arrived, released, aborted } kind;
    int status = 0;
    uint64_t value_bytes = 0;
};

// False if the connection has ended.
template <class Byte, class Call>
bool transfer_all(Call call, int socket, Byte* bytes, size_t count) {
    while (count > 0) {
        const ssize_t moved = call(socket, bytes, count, MSG_NOSIGNAL);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) return false;
        bytes += moved, count -= moved;
    }
    return true;
}

class TreeGroup final : public ProcessGroup {
public:
    TreeGroup(const Membership& membership, double peer_timeout, std::function<void()> meanwhile)
        : pe_(membership.pe), size_(membership.size), loop_(std::make_unique<EventLoop>()) {
        timer_ = std::make_unique<Event>(*loop_, [this, meanwhile = std::move(meanwhile)] {
            if (lost_pe_ >= 0) return end_for_loss();
            meanwhile();
            timer_->fire_after(look_interval_in_join);
        });
        timer_->fire_after(look_interval_in_join);
        loop_->start();
        tree_ = form_tree(membership, peer_timeout);
        loop_->post([this] { start_reading(); });
    }

    const char* name() const override { return "shmemx_init_group"; }
    int rank() const override { return pe_; }
    int size() const override { return size_; }
    bool is_group() const override { return true; }
    uint32_t tag() const override { return tree_.tag; }

    bool put(std::string_view key, std::string_view value) override {
        pack_string(own_values_, name_of(pe_, key));
        pack_string(own_values_, value);
        return true;
    }

    std::optional<std::string> get(int rank, std::string_view key) override {
        const std::lock_guard guard(mutex_);
        const auto found = values_.find(name_of(rank, key));
        return found != values_.end() ? std::optional(found->second) : std::nullopt;
    }

    void start_fence(Collect /*collect*/) override {
        fences_started_++;
        loop_->post([this, values = std::exchange(own_values_, {})] { count_arrival(values); });
    }

    FenceState poll_fence(int wait_ms) override {
        std::unique_lock guard(mutex_);
        const auto state = [&] {
            if (fences_passed_ == fences_started_) return FenceState::complete;
            return lost_pe_ >= 0 && peers_may_leave() ? FenceState::failed : FenceState::pending;
        };
        if (wait_ms > 0 && state() == FenceState::pending) changed_.wait_for(guard, std::chrono::milliseconds(wait_ms));
        return state();
    }

    void abort(int status) override {
        let_launcher_read_output();
        pass_on_abort(status);
    }

    void finalize() override {
        if (launcher_ != nullptr) launcher_->finalize();
    }

    // Every member has entered the last fence by now, so none takes a closed connection for a loss.
    void leave() override {
        failure_context().manager = launcher_;
        loop_->stop();
        readers_.clear();
        timer_.reset();
        loop_.reset();
        values_.clear();
        const std::lock_guard guard(sending_);
        close_sockets();
    }

    void close_sockets() { tree_.edges.clear(); }

private:
    static std::string name_of(int rank, std::string_view key) { return std::string(bytes_of(rank)).append(key); }

    std::span<const MemberTree::Edge> children() const { return std::span(tree_.edges).subspan(pe_ == 0 ? 0 : 1); }

    void start_reading() {
        timer_->disable();
        for (const MemberTree::Edge& edge : tree_.edges) {
            const auto read = [this, &edge, index = readers_.size()] {
                if (read_news(edge.socket.get())) return;
                readers_[index]->disable();
                note_loss(edge.pe);
            };
            readers_.push_back(std::make_unique<Event>(*loop_, edge.socket.get(), Event::When::readable, read));
            readers_.back()->enable();
        }
    }

    bool read_news(int socket) {
        News news{};
        errno = ECONNRESET;
        if (!transfer_all(recv, socket, reinterpret_cast<char*>(&news), sizeof news)) return false;
        std::string values(news.value_bytes, '\0');
        if (!transfer_all(recv, socket, values.data(), values.size())) return false;
        switch (news.kind) {
            case News::arrived: count_arrival(values); break;
            case News::released: release(values); break;
            case News::aborted: pass_on_abort(news.status); end_job(news.status);
        }
        return true;
    }

    // The reader notices a connection that has ended.
    void send_news(const MemberTree::Edge& edge, News::Kind kind, std::string_view values) {
        const std::string message = std::string(bytes_of(News{kind, 0, values.size()})).append(values);
        const std::lock_guard guard(sending_);
        transfer_all(send, edge.socket.get(), message.data(), message.size());
    }

    void count_arrival(std::string_view values) {
        values_below_ += values;
        if (++arrivals_ <= children().size()) return;
        arrivals_ = 0;
        const std::string all = std::exchange(values_below_, {});
        if (pe_ == 0) return release(all);
        send_news(tree_.edges[0], News::arrived, all);
    }

    void release(std::string_view values) {
        for (const MemberTree::Edge& child : children()) send_news(child, News::released, values);
        const std::lock_guard guard(mutex_);
        for (Unpacker in(values); in.ok() && !in.rest().empty();) {
            const std::string name(in.string());
            values_[name] = in.string();
        }
        fences_passed_++;
        changed_.notify_all();
    }

    // A signal handler may call it. A member that does not get the news sees this one die instead.
    void pass_on_abort(int status) {
        if (has_aborted_.exchange(true)) {
            sleep_until([this] { return abort_is_sent_.load(); }, longest_wait_to_send);
            return;
        }
        if (!sleep_until([this] { return sending_.try_lock(); }, longest_wait_to_send)) return;
        const News news{News::aborted, status};
        for (const MemberTree::Edge& edge : tree_.edges)
            send(edge.socket.get(), &news, sizeof news, MSG_NOSIGNAL | MSG_DONTWAIT);
        sending_.unlock();
        abort_is_sent_ = true;
    }

    void note_loss(int pe) {
        if (lost_pe_ >= 0) return;
        loss_error_ = errno;
        timer_->fire_after(wait_before_verdict);
        const std::lock_guard guard(mutex_);
        lost_pe_ = pe;
        changed_.notify_all();
    }

    void end_for_loss() const {
        // In the last steps of finalize, and after shmem_global_exit, the members leave by themselves.
        if (peers_may_leave() || (job_is_ending() && !job_has_failed())) return;
        if (job_is_saving()) return;  // oshrun ends the rest when they have saved their state
        if (!job_is_ending() && claim_explanation()) say("lost PE %d: %s", lost_pe_.load(), cause_of_loss(loss_error_));
        end_job(failure_status);
    }

    const int pe_;
    const int size_;
    ProcessManager* const launcher_ = failure_context().manager;  // of an earlier shmem_init, if there was one
    MemberTree tree_;
    std::mutex sending_;
    std::atomic<bool> has_aborted_{false};
    std::atomic<bool> abort_is_sent_{false};

    // Of the thread that is in init or finalize.
    std::string own_values_;
    unsigned fences_started_ = 0;

    // Of the loop's thread.
    std::unique_ptr<EventLoop> loop_;
    std::unique_ptr<Event> timer_;
    std::vector<std::unique_ptr<Event>> readers_;
    size_t arrivals_ = 0;
    std::string values_below_;
    int loss_error_ = 0;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::map<std::string, std::string> values_;
    unsigned fences_passed_ = 0;
    std::atomic<int> lost_pe_{-1};
};

TreeGroup* current_group = nullptr;

}  // namespace

ProcessGroup& join_group(const Membership& membership, double peer_timeout, std::function<void()> meanwhile) {
    // A child that kept the sockets open would hide its parent's death.
    if (current_group == nullptr) {
        pthread_atfork(nullptr, nullptr, [] {
            if (current_group != nullptr) current_group->close_sockets();
        });
    }
    delete std::exchange(current_group, new TreeGroup(membership, peer_timeout, std::move(meanwhile)));
    return *current_group;
}

}  // namespace quietus
