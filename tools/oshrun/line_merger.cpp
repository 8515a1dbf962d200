#include "tools/oshrun/line_merger.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

namespace quietus::oshrun {

bool Spool::move_to_file() {
    if (!file_) {
        const char* directory = getenv("TMPDIR");
        std::string name = std::string(directory != nullptr ? directory : "/tmp") + "/oshrun-XXXXXX";
        file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
        if (!file_) return false;
        unlink(name.c_str());
    }
    const ssize_t written = pwrite(file_.get(), memory_.data(), memory_.size(), static_cast<off_t>(file_end_));
    if (written != static_cast<ssize_t>(memory_.size())) return false;
    file_end_ += memory_.size();
    memory_.clear();
    return true;
}

void Spool::take(size_t count, const Writer& writer) {
    std::string block;
    while (count > 0 && file_start_ < file_end_) {
        block.resize(std::min({count, file_end_ - file_start_, LineMerger::held_in_memory}));
        const ssize_t got = pread(file_.get(), block.data(), block.size(), static_cast<off_t>(file_start_));
        if (got != static_cast<ssize_t>(block.size())) throw Error("cannot read output back from a temporary file");
        writer(block);
        file_start_ += block.size();
        count -= block.size();
    }
    if (file_start_ == file_end_) {
        file_.reset();
        file_start_ = file_end_ = 0;
    }
    writer(std::string_view(memory_).substr(0, count));
    memory_.erase(0, count);
}

void LineMerger::feed(size_t stream, std::string_view bytes) {
    if (floor_ == stream) {
        const size_t end = bytes.find('\n');
        if (end == std::string_view::npos) return write(stream, bytes);
        write(stream, bytes.substr(0, end + 1));
        bytes.remove_prefix(end + 1);
        interrupt();
    }
    Stream& own = streams_[stream];
    if (const size_t end = bytes.rfind('\n'); end != std::string_view::npos) own.ready = own.held.size() + end + 1;
    own.held.append(bytes);
    if (floor_) {
        if (own.held.in_memory() <= held_in_memory || own.held.move_to_file()) return;
        interrupt();
    }
    pass_on(stream, own.ready);
    if (own.held.size() > held_in_memory) reveal(stream);
}

void LineMerger::close(size_t stream) {
    Stream& own = streams_[stream];
    own.ready = own.held.size();
    if (floor_ == stream) interrupt();
    if (!floor_) pass_on(stream, own.ready);
}

void LineMerger::reveal(size_t stream) {
    if (floor_ || !holds_text(stream)) return;
    pass_on(stream, streams_[stream].held.size());
    floor_ = stream;
}

void LineMerger::interrupt() {
    if (!floor_) return;
    floor_.reset();
    for (size_t stream = 0; stream < streams_.size(); stream++) pass_on(stream, streams_[stream].ready);
}

void LineMerger::interject(std::string_view line) {
    interrupt();
    write(streams_.size(), line);
}

void LineMerger::pass_on(size_t stream, size_t count) {
    if (count == 0) return;
    streams_[stream].held.take(count, [&](std::string_view bytes) { write(stream, bytes); });
    streams_[stream].ready = 0;
}

// A newline is added only to keep two streams' text apart, so one stream alone passes through unchanged.
void LineMerger::write(size_t stream, std::string_view bytes) {
    if (bytes.empty()) return;
    if (unfinished_ && unfinished_ != stream) writer_("\n");
    writer_(bytes);
    unfinished_ = bytes.ends_with('\n') ? std::nullopt : std::optional(stream);
}

}  // namespace quietus::oshrun
