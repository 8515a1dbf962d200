// Merges several streams into one, line by line.
//
// A short line is held until it is complete. One too long for that, or a prompt, is passed on as it comes, and its
// stream "has the floor" until the line ends. The others' text waits meanwhile, in temporary files if there is much:
// to stop reading them could deadlock the job.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/oshrun/system.h"

namespace quietus::oshrun {

using Writer = std::function<void(std::string_view)>;

// A queue of bytes whose older part can be moved to a temporary file.
class Spool {
public:
    size_t size() const { return file_end_ - file_start_ + memory_.size(); }
    size_t in_memory() const { return memory_.size(); }
    void append(std::string_view bytes) { memory_ += bytes; }
    bool move_to_file();
    void take(size_t count, const Writer& writer);

private:
    Descriptor file_;
    size_t file_start_ = 0;
    size_t file_end_ = 0;
    std::string memory_;
};

class LineMerger {
public:
    static constexpr size_t held_in_memory = 64 << 10;

    LineMerger(size_t streams, Writer writer) : streams_(streams), writer_(std::move(writer)) {}

    void feed(size_t stream, std::string_view bytes);
    void close(size_t stream);

    // Passes on the stream's unfinished line, if nobody has the floor.
    void reveal(size_t stream);
    // Takes the floor away, at the price of a line in two parts.
    void interrupt();
    // Writes a whole line at once, after all complete ones.
    void interject(std::string_view line);

    bool holds_text(size_t stream) const { return streams_[stream].held.size() > 0; }
    bool floor_is_taken() const { return floor_.has_value(); }

private:
    struct Stream {
        Spool held;
        size_t ready = 0;  // how much of `held` is complete lines
    };

    void write(size_t stream, std::string_view bytes);
    void pass_on(size_t stream, size_t count);

    std::vector<Stream> streams_;
    Writer writer_;
    std::optional<size_t> floor_;
    std::optional<size_t> unfinished_;  // whose line the output is in the middle of
};

}  // namespace quietus::oshrun
