#include "tools/oshrun/signals.h"

#include <sys/signalfd.h>

namespace quietus::oshrun {

Signals::Signals(Loop& loop, const SignalSetup& setup, std::function<void(int)> on_signal, std::function<void()> reap)
    : on_signal_(std::move(on_signal)),
      reap_(std::move(reap)),
      channel_(loop, Descriptor(checked(signalfd(-1, &setup.handled, SFD_NONBLOCK | SFD_CLOEXEC), "watch signals")),
               [this] { read_all(); }) {}

bool Signals::went_to_whole_group(int number) { return direct_.erase(number) + relayed_.erase(number) == 2; }

void Signals::read_all() {
    signalfd_siginfo info{};
    while (read(channel_.fd(), &info, sizeof info) == sizeof info) {
        const bool is_relayed = static_cast<int>(info.ssi_signo) == relay_signal();
        const int number = is_relayed ? info.ssi_int : static_cast<int>(info.ssi_signo);
        (is_relayed ? relayed_ : direct_).insert(number);
        if (number != SIGCHLD) on_signal_(number);
    }
    reap_();
}

}  // namespace quietus::oshrun
