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

void Transfers::send(int pe, uint64_t tag, const void* data, size_t bytes) {
    if (bytes == 0) return;
    const std::lock_guard guard(worker_);
    Completion& request = started_.emplace_back(pe);
    const ucp_request_param_t params = worker_.parameters(request);
    worker_.track(request, ucp_tag_send_nbx(worker_.endpoint(pe), data, bytes, tag, &params));
}

void Transfers::receive(int pe, uint64_t tag, void* data, size_t bytes) {
    if (bytes == 0) return;
    const std::lock_guard guard(worker_);
    Completion& request = started_.emplace_back(pe);
    const ucp_request_param_t params = worker_.tag_receive_parameters(request);
    worker_.track(request, ucp_tag_recv_nbx(worker_.handle(), data, bytes, tag, ~uint64_t{0}, &params));
}

void Transfers::await() {
    for (const Completion& request : started_) request.await();
    started_.clear();
}

}  // namespace quietus::spml
