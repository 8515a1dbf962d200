#include "tools/oshrun/forwarder.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <system_error>

namespace quietus::oshrun {
namespace {

constexpr size_t block_size = 64 << 10;
constexpr size_t stdio_buffer = 4096;
constexpr double tick_seconds = 0.1;
// On a terminal somebody is watching, so one PE's unfinished line holds up the others only so long.
constexpr int terminal_patience_ticks = 10;

std::string own_line(const std::string& sentence) { return "oshrun: " + sentence + '\n'; }

}  // namespace

Forwarder::Source::Source(Forwarder& owner, size_t index, OutputPipe pipe)
    : pe(pipe.pe),
      is_stderr(pipe.is_stderr),
      tag(std::move(pipe.tag)),
      channel(owner.loop_, std::move(pipe.fd), [&owner, index] { owner.read_from(index); }) {
    fcntl(channel.fd(), F_SETFL, O_NONBLOCK);
}

std::string Forwarder::Source::tagged(std::string_view bytes) {
    std::string text;
    for (const char c : bytes) {
        if (!in_mid_line) text += tag;
        text += c;
        in_mid_line = c != '\n';
    }
    return text;
}

Forwarder::Forwarder(int destination, std::vector<OutputPipe> pipes, int done)
    : destination_(destination),
      is_terminal_(isatty(destination) != 0),
      done_(done),
      doorbell_(loop_, Descriptor(checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")), [this] { take_orders(); }),
      ticker_(loop_, [this] { tick(); }),
      merger_(pipes.size(), [this](std::string_view bytes) { write(bytes); }),
      block_(block_size, '\0') {
    for (OutputPipe& pipe : pipes) sources_.emplace_back(*this, sources_.size(), std::move(pipe));
    try {
        thread_ = std::thread([this] { run(); });
    } catch (const std::system_error& error) {
        throw Error("cannot start a thread: " + error.code().message());
    }
}

Forwarder::~Forwarder() {
    finish();
    thread_.join();
}

void Forwarder::say(const std::string& sentence) {
    const std::lock_guard lock(orders_mutex_);
    sentences_.push_back(sentence);
    eventfd_write(doorbell_.fd(), 1);
}

void Forwarder::finish() {
    const std::lock_guard lock(orders_mutex_);
    finishing_ = true;
    eventfd_write(doorbell_.fd(), 1);
}

void Forwarder::run() {
    try {
        loop_.run();
    } catch (const Error&) {
        write_error_ = EIO;
    }
    for (Source& source : sources_) source.channel.close();
    finished_ = true;
    eventfd_write(done_, 1);
}

size_t Forwarder::read_from(size_t index) {
    Source& source = sources_[index];
    if (!source.channel.is_open()) return 0;
    const ssize_t count = read(source.channel.fd(), block_.data(), block_.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (count <= 0) {
        source.channel.close();
        merger_.close(index);
        return 0;
    }

    const std::string_view bytes(block_.data(), static_cast<size_t>(count));
    const std::string filtered = source.is_stderr ? repeats_.filter(source.pe, bytes) : "";
    const std::string_view kept = source.is_stderr ? filtered : bytes;
    merger_.feed(index, source.tag.empty() ? kept : std::string_view(source.tagged(kept)));
    // Only PE 0 has input to ask for, and a full stdio buffer ends in mid-line by chance.
    source.may_be_prompt = is_terminal_ || (source.pe == 0 && bytes.size() % stdio_buffer != 0);
    if (bytes.find('\n') != std::string_view::npos) source.line_is_stale = false;
    if (merger_.holds_text(index) && !ticker_.started()) ticker_.start(tick_seconds);
    return bytes.size();
}

// Takes what is in the pipe now, and does not chase a writer that goes on.
void Forwarder::drain(size_t index) {
    int waiting = 0;
    ioctl(sources_[index].channel.fd(), FIONREAD, &waiting);
    // A terminal reports only the first part of what it holds.
    const size_t enough = static_cast<size_t>(waiting) + (is_terminal_ ? 2 * block_size : 1);
    for (size_t taken = 0, count = 1; count > 0 && taken < enough; taken += count) count = read_from(index);
}

void Forwarder::take_orders() {
    eventfd_t rings = 0;
    eventfd_read(doorbell_.fd(), &rings);
    std::unique_lock lock(orders_mutex_);
    const std::vector<std::string> sentences = std::exchange(sentences_, {});
    const bool finishing = finishing_;
    lock.unlock();

    for (size_t index = 0; index < sources_.size(); index++) drain(index);
    if (finishing) {
        for (size_t index = 0; index < sources_.size(); index++) merger_.close(index);
        for (const std::string& sentence : repeats_.summary()) merger_.interject(own_line(sentence));
        loop_.stop();
    }
    for (const std::string& sentence : sentences) merger_.interject(own_line(sentence));
}

// Shows a line that has stayed unfinished for a whole tick.
void Forwarder::tick() {
    bool waiting = false;
    for (size_t index = 0; index < sources_.size(); index++) {
        Source& source = sources_[index];
        if (!source.may_be_prompt || !merger_.holds_text(index)) continue;
        if (std::exchange(source.line_is_stale, true)) merger_.reveal(index);
        waiting = waiting || merger_.holds_text(index);
    }
    ticks_waited_ = waiting && merger_.floor_is_taken() ? ticks_waited_ + 1 : 0;
    if (is_terminal_ && ticks_waited_ >= terminal_patience_ticks) merger_.interrupt();
    if (waiting) ticker_.start(tick_seconds);
}

void Forwarder::write(std::string_view bytes) {
    while (!bytes.empty() && write_error_ == 0) {
        const ssize_t count = ::write(destination_, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<size_t>(count));
        } else if (errno == EAGAIN) {
            pollfd writable{destination_, POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            write_error_ = errno == ECONNRESET ? EPIPE : errno;
            // The PEs then get SIGPIPE when they next print, as they would without oshrun.
            if (!reader_has_left()) return;
            for (Source& source : sources_) source.channel.close();
        }
    }
}

}  // namespace quietus::oshrun
