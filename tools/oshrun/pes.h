// The processes of a job, as its supervisor sees them. They are its own children (served_pes.h), or run behind agents
// that another launcher has started (remote_pes.h).
#pragma once

#include <optional>
#include <string_view>

namespace quietus::oshrun {

// What SIGTERM leaves a process that is not saving its state, in seconds.
constexpr double grace_after_sigterm = 0.5;

class Pes {
public:
    class Listener {
    public:
        virtual ~Listener() = default;
        // A packet of the control channel. job_channels.cpp lists them.
        virtual void heard(int pe, std::string_view packet) = 0;
        // The PE's sockets have been read, and what this class says of it may have changed.
        virtual void changed(int pe) = 0;
        virtual void exited(int pe, int wait_status) = 0;
        // Neither a PE is left, nor a process that one has started.
        virtual void all_gone() = 0;
    };

    virtual ~Pes() = default;

    virtual void send(int pe, std::string_view packet) = 0;
    // A program that is left of this PE takes it that oshrun has gone.
    virtual void disconnect(int pe) = 0;
    // Passes on what the PEs have sent and is at hand.
    virtual void catch_up() {}
    virtual void reap() = 0;

    // For a signal that oshrun got. Each process that it is meant for gets it once, even if the sender saw to that.
    virtual void pass_on(int number) = 0;
    virtual void signal_everyone(int number) = 0;
    // After SIGTERM was passed on: whether a process that handles it may still be there.
    virtual bool someone_is_saving() const = 0;

    // Whether some process holds the PE's control channel.
    virtual bool is_connected(int pe) const = 0;
    // How many libraries in the PE have sent PMI-1's `init` since its last `finalize`.
    virtual int open_sessions(int pe) const = 0;
    // Nothing where another launcher runs the barriers.
    virtual std::optional<bool> in_barrier(int /*pe*/) const { return std::nullopt; }
    // Whether the kernel is taking the PE down. Of another host's PE, that cannot be ruled out.
    virtual bool may_be_dying(int /*pe*/) const { return true; }

    // Called, perhaps again and again, once the job is over. False while another launcher is still running.
    virtual bool finish() { return true; }
};

}  // namespace quietus::oshrun
