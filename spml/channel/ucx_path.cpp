#include "spml/channel/ucx_path.h"

#include "common/output/message.h"

namespace quietus::spml {
namespace {

constexpr int most_pes_without_relays = 256;

}  // namespace

UcxPath::UcxPath(const Settings& settings, const Machine& machine, const Memory& memory, int job_size,
                 const ChannelChoice& choice)
    : choice_(choice),
      ucx_(std::in_place, settings, machine.size() == job_size, job_size),
      workers_({*ucx_, relays_, choice, job_size}, settings.max_workers),
      device_(probe_device(*workers_.first().ucx)),
      registrations_(std::in_place, *ucx_, machine, memory),
      receiver_(*workers_.first().ucx, machine, memory, mailbox_) {}

uint32_t UcxPath::traits(const Settings& settings) const {
    return channel_traits(settings, device_) | (ucx_->pins_memory() ? pins_memory : 0U) |
           (registrations_->may_register_globals() ? 0U : wants_batches);
}

void UcxPath::connect(const Directory& directory, const Settings& settings) {
    ucx_->directory = &directory;
    const bool large = directory.size() > most_pes_without_relays;
    if (settings.relay == BatchMode::on || (settings.relay == BatchMode::automatic && large)) relays_.use(directory);
    if (choice_.uses_native()) registrations_->register_globals();
    warn_of_tcp(*workers_.first().ucx, device_);
}

void UcxPath::watch(EventLoop& loop, int pe, double timeout) {
    if (device_.devices.empty()) {
        if (directory().own_pe() == 0)
            warn("no TCP connection to the host of PE %d, so a cut link may go unnoticed", pe);
        return;
    }
    heartbeat_.emplace(loop, pe, timeout, !directory().job_has(lacks_device_transfers), [this, pe] {
        const std::lock_guard guard(*workers_.first().ucx);
        return workers_.first().sender.ping(pe);
    });
}

void UcxPath::destroy() {
    heartbeat_.reset();
    mailbox_.announce(0, nullptr);
    workers_.destroy();
    registrations_.reset();
    ucx_.reset();
}

}  // namespace quietus::spml
