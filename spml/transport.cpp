#include "spml/transport.h"

namespace quietus::spml {
namespace {

constexpr int most_pes_without_relays = 256;

Network& with_context(Network& network, UcxContext& ucx, const Board& board) {
    network.ucx = &ucx;
    network.board = &board;
    return network;
}

}  // namespace

Transport::Transport(const Settings& settings, const Machine& machine, const Memory& memory, int job_size,
                     EventLoop& loop)
    : ucx_(std::in_place, settings, machine.size() == job_size, job_size),
      workers_(with_context(network_, *ucx_, machine.board()), job_size, settings.max_workers),
      receiver_(*workers_.first().ucx, memory, mailbox_),
      progress_(std::in_place, loop, network_, workers_) {}

void Transport::connect(const Directory& directory, const Settings& settings) {
    network_.directory = &directory;
    network_.has_rdma = directory.job_has(Trait::has_rdma);
    const bool large = directory.size() > most_pes_without_relays;
    network_.relays = settings.relay == BatchMode::on || (settings.relay == BatchMode::automatic && large);
}

void Transport::post(int pe, uint64_t tag, std::string message, Mail kind) {
    Worker& worker = kind == Mail::urgent ? workers_.internal() : workers_.first();
    const std::lock_guard guard(*worker.ucx);
    worker.sender.post(pe, tag, std::move(message), kind == Mail::collective);
}

void Transport::destroy() {
    network_.ticking = true;  // so that nobody pulls the trigger again
    progress_.reset();
    mailbox_.on_control_message(nullptr);
    workers_.destroy();
    network_.timer.close();
    ucx_.reset();
}

// Without RDMA, UCX turns to rendezvous at sizes that eager messages carry faster.
template <class Start>
void Transfers::start_pieces(int pe, size_t bytes, const Start& start) {
    const std::lock_guard guard(worker_);
    const size_t piece = !worker_.network().has_rdma && bytes <= largest_eager ? largest_batch : bytes;
    for (size_t done = 0; done < bytes; done += piece) {
        Completion& request = started_.emplace_back(pe);
        worker_.track(request, start(request, done, std::min(piece, bytes - done)));
    }
}

void Transfers::send(int pe, uint64_t tag, const void* data, size_t bytes) {
    start_pieces(pe, bytes, [&](Request& request, size_t offset, size_t size) {
        const ucp_request_param_t params = worker_.parameters(request);
        return ucp_tag_send_nbx(worker_.endpoint(pe), static_cast<const char*>(data) + offset, size, tag, &params);
    });
}

void Transfers::receive(int pe, uint64_t tag, void* data, size_t bytes) {
    start_pieces(pe, bytes, [&](Request& request, size_t offset, size_t size) {
        const ucp_request_param_t params = worker_.tag_receive_parameters(request);
        return ucp_tag_recv_nbx(worker_.handle(), static_cast<char*>(data) + offset, size, tag, ~uint64_t{0}, &params);
    });
}

void Transfers::await() {
    for (const Completion& request : started_) request.await();
    started_.clear();
}

}  // namespace quietus::spml
