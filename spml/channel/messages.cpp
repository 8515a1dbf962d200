#include "spml/messages.h"

#include <algorithm>

#include "spml/channel/ucx_path.h"

namespace quietus::spml {
namespace {

// UCX pins the whole buffer of a transfer for as long as it lasts, and both ends must cut it alike.
constexpr size_t largest_pinned_transfer = 2 * mebibyte;

template <class Start>
void transfer(UcxPath& path, size_t bytes, Start start) {
    const size_t largest = path.directory().job_has(pins_memory) ? largest_pinned_transfer : bytes;
    UcxWorker& worker = *path.workers().first().ucx;
    const std::lock_guard guard(worker);
    for (size_t offset = 0; offset < bytes; offset += largest) start(worker, offset, std::min(bytes - offset, largest));
}

}  // namespace

void Messages::post(int pe, uint64_t tag, std::string message, Kind kind) {
    Worker& worker = kind == Kind::urgent ? path_.workers().internal() : path_.workers().first();
    const std::lock_guard guard(*worker.ucx);
    worker.sender.post(pe, tag, std::move(message), kind == Kind::collective);
}

std::optional<std::string> Messages::take(uint64_t tag) { return path_.mailbox().take(tag); }

void Messages::on_control_message(const Trigger* trigger) { path_.mailbox().announce(control_tag, trigger); }

void Messages::send_packet(int pe, uint64_t epoch, std::span<const std::string_view> parts) {
    std::string packet;
    for (const std::string_view part : parts) packet += part;
    Worker& worker = path_.workers().first();
    const std::lock_guard guard(*worker.ucx);
    worker.sender.post_for_calls(pe, PayloadKind::calls, epoch, std::move(packet));
}

void Messages::send_credit(int pe, size_t bytes) {
    Worker& worker = path_.workers().first();
    const std::lock_guard guard(*worker.ucx);
    worker.sender.post_for_calls(pe, PayloadKind::credit, bytes, {});
}

size_t Messages::head_of(size_t bytes) const {
    return path_.directory().job_has(pins_memory) ? 0 : eager_head_of(bytes);
}

void Messages::send(Request& request, int pe, uint64_t tag, const void* data, size_t bytes) {
    transfer(path_, bytes, [&](UcxWorker& worker, size_t offset, size_t size) {
        worker.send_tagged(request, pe, tag, static_cast<const char*>(data) + offset, size);
    });
}

void Messages::receive(Request& request, int pe, uint64_t tag, void* data, size_t bytes) {
    transfer(path_, bytes, [&](UcxWorker& worker, size_t offset, size_t size) {
        worker.receive_tagged(request, pe, tag, static_cast<char*>(data) + offset, size);
    });
}

}  // namespace quietus::spml
