#include "tools/oshrun/child_pes.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

namespace quietus::oshrun {
namespace {

constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

// All are stopped first, so that none sees another go and reports it lost.
void signal_at_once(const std::set<pid_t>& all, const std::set<pid_t>& receivers, int number) {
    for (const pid_t pid : all) kill(pid, SIGSTOP);
    for (const pid_t pid : receivers) kill(pid, number);
    for (const pid_t pid : all) kill(pid, SIGCONT);
}

}  // namespace

ChildPes::Child::Child(ChildPes& owner, int pe, pid_t process, Descriptor pmi_socket, Descriptor control_socket)
    : pid(process),
      uses_pmi(pmi_socket),
      pmi(owner.loop_, std::move(pmi_socket),
          [&owner, pe] {
              owner.read_pmi(pe);
              owner.listener_.changed(pe);
          }),
      control(owner.loop_, std::move(control_socket), [&owner, pe] {
          owner.read_control(pe);
          owner.listener_.changed(pe);
      }) {}

ChildPes::ChildPes(Loop& loop, Signals& signals, Pes::Listener& listener, int pes)
    : listener_(listener),
      loop_(loop),
      signals_(signals),
      reception_(loop, pes, [this](int pe) { return reconnect(pe); }),
      delivery_timer_(loop, [this] {
          for (const int number : std::exchange(undelivered_, {})) deliver(number);
      }) {}

void ChildPes::adopt(int pe, pid_t pid, Descriptor pmi, Descriptor control) {
    children_.try_emplace(pe, *this, pe, pid, std::move(pmi), std::move(control));
}

// What a request means can depend on a packet that the PE sent before it.
bool ChildPes::read_pmi(int pe) {
    Channel::Buffer buffer;
    const std::string_view bytes = children_.at(pe).pmi.receive(buffer);
    read_control(pe);
    if (!bytes.empty()) take_pmi(pe, bytes);
    return !bytes.empty();
}

void ChildPes::read_control(int pe) {
    Child& child = children_.at(pe);
    Channel::Buffer buffer;
    for (std::string_view packet; !(packet = child.control.receive(buffer)).empty();) {
        if (packet == "started" || packet == "finalized") child.in_library = packet == "started";
        if (packet == "started") child.uses_pmi = true;
        listener_.heard(pe, packet.substr(0, packet.find('\n')));
    }
}

void ChildPes::read_all(int pe) {
    while (read_pmi(pe)) continue;
}

void ChildPes::catch_up() {
    for (const auto& [pe, child] : children_) read_control(pe);
}

void ChildPes::send(int pe, std::string_view packet) {
    ::send(children_.at(pe).control.fd(), packet.data(), packet.size(), send_flags);
}

bool ChildPes::send_pmi(int pe, std::string_view bytes) {
    const ssize_t sent = ::send(children_.at(pe).pmi.fd(), bytes.data(), bytes.size(), send_flags);
    // A PE that has hung up is judged when it exits.
    return sent < 0 ? errno != EAGAIN : static_cast<size_t>(sent) == bytes.size();
}

void ChildPes::disconnect(int pe) {
    children_.at(pe).pmi.close();
    children_.at(pe).control.close();
}

// A program that has used the PE's sockets and not exited yet keeps them: the caller is then its child.
std::vector<Descriptor> ChildPes::reconnect(int pe) {
    if (!children_.contains(pe) || children_.at(pe).exited) return {};
    Child& child = children_.at(pe);
    read_all(pe);
    if (child.in_library || open_sessions(pe) > 0) return {};
    Descriptor control;
    Descriptor pmi;
    std::vector<Descriptor> theirs(child.uses_pmi ? 2 : 1);
    if (!connect_sockets(SOCK_SEQPACKET, control, theirs.front())) return {};
    if (child.uses_pmi && !connect_sockets(SOCK_STREAM, pmi, theirs.back())) return {};
    child.control.replace(std::move(control));
    child.pmi.replace(std::move(pmi));
    return theirs;
}

void ChildPes::reap() {
    int wait_status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
        const auto is_it = [&](const auto& entry) { return entry.second.pid == pid && !entry.second.exited; };
        const auto found = std::ranges::find_if(children_, is_it);
        if (found == children_.end()) continue;
        found->second.exited = true;
        read_all(found->first);
        listener_.exited(found->first, wait_status);
    }
    if (pid < 0 && !std::exchange(are_gone_, true)) listener_.all_gone();
}

void ChildPes::pass_on(int number) {
    if (number == SIGTSTP || number == SIGCONT) {
        for (const pid_t pid : everyone()) kill(pid, number == SIGTSTP ? SIGSTOP : SIGCONT);
        return;
    }
    undelivered_.insert(number == SIGINT && is_ignored(SIGINT) ? SIGTERM : number);
    if (!delivery_timer_.started()) delivery_timer_.start(spread_of_group_signal);
}

// A second copy would kill a process whose handler is for one use, as strict ISO C installs it.
void ChildPes::deliver(int number) {
    const bool group_has_it = signals_.went_to_whole_group(number);
    const std::set<pid_t> all = everyone();
    std::set<pid_t> receivers;
    for (const pid_t pid : all) {
        const bool has_it = group_has_it && getpgid(pid) == getpgrp();
        const auto is_this_pe = [&](const auto& entry) { return entry.second.pid == pid; };
        if (number == SIGTERM && (has_it || has_handler(pid, number))) had_handler_.insert(pid);
        if (has_it || (number == SIGUSR1 && !has_handler(pid, number))) continue;
        if (number != SIGUSR2 || std::ranges::any_of(children_, is_this_pe)) receivers.insert(pid);
    }
    if (number != SIGUSR1 && number != SIGUSR2) return signal_at_once(all, receivers, number);
    for (const pid_t pid : receivers) kill(pid, number);
}

void ChildPes::signal_everyone(int number) {
    const std::set<pid_t> all = everyone();
    signal_at_once(all, all, number);
}

// A handler may be gone once it has run: it ignores further signals, or is for one use.
bool ChildPes::someone_is_saving() const {
    return std::ranges::any_of(everyone(), [this](pid_t pid) {
        return has_handler(pid, SIGTERM) || (had_handler_.contains(pid) && !is_exiting(pid));
    });
}

bool ChildPes::may_be_dying(int pe) const { return !children_.at(pe).exited && is_exiting(children_.at(pe).pid); }

std::set<pid_t> ChildPes::everyone() const {
    std::set<pid_t> found = descendants();
    for (const auto& [pe, child] : children_) {
        if (!child.exited) found.insert(child.pid);
    }
    return found;
}

}  // namespace quietus::oshrun
