// The PMI-1 wire protocol, as served by oshrun, Hydra, Slurm's pmi2 plug-in and Flux.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>

#include "common/launch/clients.h"
#include "common/launch/control_channel.h"
#include "common/launch/foreign_mpi.h"
#include "common/launch/pmi_socket.h"

namespace quietus {
namespace {

constexpr int greeting_limit_ms = 60'000;
constexpr int farewell_limit_ms = 2'000;
// Slurm reads a request into 1,024 bytes, whatever length of value it advertises.
constexpr size_t longest_request = 1000;
// Leaves room for the fields that servers add to a value in their reply.
constexpr size_t longest_chunk = 900;
constexpr size_t shortest_chunk = 32;

std::optional<int> integer_field(const std::optional<pmi::Line>& line, std::string_view name) {
    return line ? pmi::to_integer(line->field(name).value_or("")) : std::nullopt;
}

// Slurm never answers a second `init` on one connection. oshrun does.
bool mpi_has_greeted_slurm() {
    return getenv("SLURM_STEP_ID") != nullptr && control_channel() < 0 && mpi_says("MPI_Initialized");
}

class PmiClient final : public ProcessManager {
public:
    PmiClient(int fd, int rank, int size) : socket_(fd), rank_(rank), size_(size) {}

    const char* name() const override { return "PMI-1"; }
    int rank() const override { return rank_; }
    int size() const override { return size_; }

    bool learn_rank_and_size(int id) {
        const Deadline deadline(greeting_limit_ms);
        if (!request("cmd=initack pmiid=" + std::to_string(id), "initack", deadline)) return false;
        size_ = integer_field(socket_.receive(deadline), "size").value_or(0);
        rank_ = integer_field(socket_.receive(deadline), "rank").value_or(-1);
        return integer_field(socket_.receive(deadline), "debug") && rank_ >= 0 && rank_ < size_;
    }

    bool greet() {
        const Deadline deadline(greeting_limit_ms);
        if (!mpi_has_greeted_slurm() &&
            !request("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init", deadline)) {
            return false;
        }
        const int value_limit = integer_field(request("cmd=get_maxes", "maxes", deadline), "vallen_max").value_or(0);
        if (value_limit <= static_cast<int>(shortest_chunk)) return false;
        chunk_limit_ = std::min(longest_chunk, static_cast<size_t>(value_limit) - 1);
        const auto reply = request("cmd=get_my_kvsname", "my_kvsname", deadline);
        if (reply) store_ = reply->field("kvsname").value_or("");
        return !store_.empty() && store_.size() < pmi::max_name;
    }

    // A value travels as "LENGTH:HEX", cut into as many numbered chunks as it needs.
    bool put(std::string_view key, std::string_view value) override {
        const std::lock_guard lock(mutex_);
        const std::string text = std::to_string(value.size()) + ':' + pmi::to_hex(value);
        for (size_t done = 0, chunk = 0; done < text.size(); chunk++) {
            std::string line = "cmd=put " + locate(rank_, key, chunk) + " value=";
            const size_t count = std::min(chunk_limit_, longest_request - line.size());
            line.append(text, done, count);
            if (!request(line, "put_result", Deadline::never())) return false;
            done += count;
        }
        return true;
    }

    std::optional<std::string> get(int rank, std::string_view key) override {
        const std::lock_guard lock(mutex_);
        const std::string first = get_chunk(rank, key, 0);
        const size_t colon = first.find(':');
        const auto length = pmi::to_integer<size_t>(std::string_view(first).substr(0, colon));
        if (colon == std::string::npos || !length) return std::nullopt;
        std::string hex = first.substr(colon + 1);
        for (size_t chunk = 1; hex.size() / 2 < *length; chunk++) {
            const std::string more = get_chunk(rank, key, chunk);
            if (more.empty()) return std::nullopt;
            hex += more;
        }
        return hex.size() / 2 == *length ? pmi::from_hex(hex) : std::nullopt;
    }

    void start_fence(Collect /*collect*/) override {
        const std::lock_guard lock(mutex_);
        fences_owed_++;
        enter_barrier();
    }

    FenceState poll_fence(int wait_ms) override {
        const std::lock_guard lock(mutex_);
        const Deadline deadline(std::max(wait_ms, 0));
        while (fences_owed_ > 0) {
            enter_barrier();
            const auto reply = socket_.receive(deadline);
            if (!reply) {
                if (socket_.gone()) return FenceState::gone;
                return socket_.broken() ? FenceState::failed : FenceState::pending;
            }
            if (!leave_barrier(*reply)) return FenceState::failed;
        }
        return fence_refused_ ? FenceState::failed : FenceState::complete;
    }

    void abort(int status) override {
        if (getpid() != owner_) return;
        ended_ = true;
        let_launcher_read_output();
        constexpr std::string_view command = "cmd=abort exitcode=";
        std::array<char, command.size() + 16> line{};
        char* end = std::copy(command.begin(), command.end(), line.data());
        end = std::to_chars(end, &line.back(), status).ptr;
        *end++ = '\n';
        socket_.send({line.data(), static_cast<size_t>(end - line.data())}, Deadline(farewell_limit_ms));
    }

    bool abort_keeps_status() const override { return abort_keeps_status_; }

    void finalize() override {
        if (getpid() != owner_ || ended_.exchange(true)) return;
        // The connection is then MPI's to close. If it never does, the launcher must not take the exit for a good one.
        if (mpi_is_running()) return;
        const Deadline deadline(farewell_limit_ms);
        // Another thread may be waiting for a reply, and then the reading is left to it.
        if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
            request("cmd=finalize", "finalize_ack", deadline);
        } else {
            socket_.send("cmd=finalize\n", deadline);
        }
    }

private:
    std::string locate(int rank, std::string_view key, size_t chunk) const {
        return "kvsname=" + store_ + " key=quietus-" + std::to_string(rank) + '-' + std::string(key) + '-' +
               std::to_string(chunk);
    }

    std::string get_chunk(int rank, std::string_view key, size_t chunk) {
        const auto reply = request("cmd=get " + locate(rank, key, chunk), "get_result", Deadline::never());
        return std::string(reply ? reply->field("value").value_or("") : "");
    }

    // The reply, if it is the expected one and reports success. The end of an abandoned fence may come before it.
    std::optional<pmi::Line> request(const std::string& line, std::string_view expected, Deadline deadline) {
        if (!socket_.send(line + '\n', deadline)) return std::nullopt;
        auto reply = socket_.receive(deadline);
        if (reply && leave_barrier(*reply)) reply = socket_.receive(deadline);
        if (!reply || reply->command() != expected || !reply->succeeded()) return std::nullopt;
        return reply;
    }

    // Servers count arrivals, not ranks, so a fence must wait until an abandoned one before it has ended.
    void enter_barrier() {
        if (!in_barrier_) in_barrier_ = socket_.send("cmd=barrier_in\n", Deadline(farewell_limit_ms));
    }

    bool leave_barrier(const pmi::Line& reply) {
        if (!in_barrier_ || reply.command() != "barrier_out") return false;
        in_barrier_ = false;
        fences_owed_--;
        fence_refused_ = !reply.succeeded();
        return true;
    }

    PmiSocket socket_;
    int rank_;
    int size_;
    const pid_t owner_ = getpid();
    // Slurm kills every task, and reports that. Hydra and oshrun may run inside one of its steps.
    const bool abort_keeps_status_ =
        getenv("SLURM_STEP_ID") == nullptr || getenv("HYDI_CONTROL_FD") != nullptr || control_channel() >= 0;
    std::atomic<bool> ended_ = false;
    std::mutex mutex_;
    std::string store_;
    size_t chunk_limit_ = 0;
    int fences_owed_ = 0;
    bool in_barrier_ = false;
    bool fence_refused_ = false;
};

}  // namespace

std::unique_ptr<ProcessManager> connect_pmi(int fd, int rank, int size, std::string& error) {
    auto client = std::make_unique<PmiClient>(fd, rank, size);
    if (client->greet()) return client;
    error = "the launcher does not answer as a PMI-1 server on PMI_FD=" + std::to_string(fd);
    return nullptr;
}

std::unique_ptr<ProcessManager> connect_pmi_port(std::string_view address, int id, std::string& error) {
    std::string cause = "it does not answer as a PMI-1 server";
    if (const int fd = PmiSocket::dial(address, cause); fd >= 0) {
        auto client = std::make_unique<PmiClient>(fd, 0, 0);
        if (client->learn_rank_and_size(id) && client->greet()) return client;
        close(fd);
    }
    error = "cannot reach the launcher at PMI_PORT=" + std::string(address) + ": " + cause;
    return nullptr;
}

}  // namespace quietus
