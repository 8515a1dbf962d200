// Forwards the PEs' output to one of oshrun's own descriptors.
//
// It has a thread of its own and blocks when it writes. So a slow reader holds up the PEs that print, as it would
// without oshrun, while signals, failures and the time limit are still attended to.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tools/oshrun/line_merger.h"
#include "tools/oshrun/pe_groups.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

struct OutputPipe {
    int pe;
    bool is_stderr;
    std::string tag;  // begins each line
    Descriptor fd;
};

class Forwarder {
public:
    // `done` is an eventfd, to which 1 is added when the thread ends.
    Forwarder(int destination, std::vector<OutputPipe> pipes, int done);
    ~Forwarder();

    // Prints "oshrun: SENTENCE" after what the PEs have written so far.
    void say(const std::string& sentence);
    // Forwards what is left in the pipes, and ends the thread.
    void finish();

    bool finished() const { return finished_; }
    bool reader_has_left() const { return write_error_ == EPIPE; }
    // The errno with which output was lost, or 0.
    int failure() const { return reader_has_left() ? 0 : write_error_.load(); }

private:
    struct Source {
        Source(Forwarder& owner, size_t index, OutputPipe pipe);

        std::string tagged(std::string_view bytes);

        int pe;
        bool is_stderr;
        std::string tag;
        Channel channel;
        bool in_mid_line = false;
        bool may_be_prompt = false;
        bool line_is_stale = false;
    };

    void run();
    size_t read_from(size_t index);
    void drain(size_t index);
    void take_orders();
    void tick();
    void write(std::string_view bytes);

    const int destination_;
    const bool is_terminal_;
    const int done_;
    std::atomic<int> write_error_ = 0;
    std::atomic<bool> finished_ = false;

    std::mutex orders_mutex_;
    std::vector<std::string> sentences_;
    bool finishing_ = false;

    // From here on, everything is the thread's.
    Loop loop_;
    Channel doorbell_;
    Event ticker_;
    std::deque<Source> sources_;
    LineMerger merger_;
    RepeatFilter repeats_;
    std::string block_;
    int ticks_waited_ = 0;
    std::thread thread_;
};

}  // namespace quietus::oshrun
