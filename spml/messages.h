// What the library itself sends between PEs over UCX. Only for a job that uses UCX.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/system/event_loop.h"
#include "spml/request.h"

namespace quietus::spml {

class UcxPath;

// Messages with this tag are for the progress thread.
inline constexpr uint64_t control_tag = 0;

class Messages {
public:
    explicit Messages(UcxPath& path) : path_(path) {}

    enum class Kind {
        collective,
        aside,   // follows the collectives' messages, but nobody waits for it to arrive
        urgent,  // on the internal worker, where it does not queue behind the program's data
    };
    // Copies the message into the mailbox of `pe`. It never waits, and the messages of one worker arrive in order.
    void post(int pe, uint64_t tag, std::string message, Kind kind);
    // The oldest with this tag.
    std::optional<std::string> take(uint64_t tag);
    void on_control_message(const Trigger* trigger);
    // These are for remote calls, and never wait: a packet for the inbox of `pe`, and credit for its window.
    void send_packet(int pe, uint64_t epoch, std::span<const std::string_view> parts);
    void send_credit(int pe, size_t bytes);

    // Large data goes from buffer to buffer. Transfers with one tag match in the order in which they are started.
    void send(Request& request, int pe, uint64_t tag, const void* data, size_t bytes);
    void receive(Request& request, int pe, uint64_t tag, void* data, size_t bytes);
    // Data that goes only one way arrives sooner if its first bytes, this many, are a second transfer. They then travel
    // while the first transfer waits for its rendezvous.
    size_t head_of(size_t bytes) const;

private:
    UcxPath& path_;
};

}  // namespace quietus::spml
