#include "shmem/observe/timeline_json.h"

#include <algorithm>
#include <cinttypes>

#include "common/output/message.h"
#include "shmem/observe/json.h"

namespace quietus::profile {
namespace {

std::string microseconds(uint64_t ns) { return formatted("%" PRIu64 ".%03" PRIu64, ns / 1000, ns % 1000); }

uint64_t earliest_time(const JobProfile& job) {
    uint64_t earliest = UINT64_MAX;
    for (const PeProfile& pe : job.pes) {
        for (const TrackProfile& track : pe.tracks) {
            earliest = std::min(earliest, track.spans.front().start + pe.wall_clock_offset);
        }
    }
    return earliest;
}

// Viewers order rows by this number: each thread's regions from the outermost in, and then its calls.
uint64_t row_of(const TrackProfile& track) {
    constexpr uint64_t rows_of_thread = 100;
    return track.thread * rows_of_thread + (track.depth == 0 ? rows_of_thread - 1 : track.depth);
}

std::string name_of(const TrackProfile& track) {
    const std::string thread = track.thread == 0 ? "" : formatted(" of thread %u", track.thread);
    return (track.depth == 0 ? "calls" : "regions") + thread;
}

class EventList {
public:
    explicit EventList(const JobProfile& job) : job_(job), origin_(earliest_time(job)) {}

    void add(const PeProfile& pe) {
        describe("process_name", pe, 0, JsonObject().text("name", formatted("PE %" PRIu64 " on ", pe.pe) + pe.host));
        describe("process_sort_index", pe, 0, JsonObject().number("sort_index", pe.pe));
        for (const TrackProfile& track : pe.tracks) {
            describe("thread_name", pe, row_of(track), JsonObject().text("name", name_of(track)));
            for (const Span& span : track.spans) add_span(pe, track, span);
        }
    }
    std::string done() const { return "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n" + text_ + "\n]}\n"; }

private:
    // Perfetto takes process 0 for the idle task, and a thread's number as unique among all processes.
    void append(JsonObject& event, const PeProfile& pe, uint64_t row, const JsonObject& arguments) {
        const uint64_t process = pe.pe + 1;
        event.number("pid", process).number("tid", row * job_.pes.size() + process).json("args", arguments.done());
        text_.append(text_.empty() ? "" : ",\n").append(event.done());
    }

    void describe(const char* what, const PeProfile& pe, uint64_t row, const JsonObject& arguments) {
        append(JsonObject().text("name", what).text("ph", "M"), pe, row, arguments);
    }

    void add_span(const PeProfile& pe, const TrackProfile& track, const Span& span) {
        const JobSite* site = track.depth == 0 ? &job_.sites[job_.site_numbers[pe.pe][span.label]] : nullptr;
        const std::string& name = site != nullptr ? site->routine : pe.regions[span.label].name;
        JsonObject event;
        event.text("name", span.is_mixed != 0 ? name + " and others" : name);
        event.text("cat", site != nullptr ? "call" : "region").text("ph", "X");
        event.json("ts", microseconds(span.start + pe.wall_clock_offset - origin_));
        event.json("dur", microseconds(span.end - span.start));
        JsonObject arguments;
        if (site != nullptr) arguments.text("at", site->place.brief);
        if (span.bytes != 0) arguments.number("bytes", span.bytes);
        if (span.count > 1) arguments.number("count", span.count).json("busy_us", microseconds(span.busy_ns));
        append(event, pe, row_of(track), arguments);
    }

    const JobProfile& job_;
    uint64_t origin_;
    std::string text_;
};

}  // namespace

std::string timeline_json(const JobProfile& job) {
    EventList events(job);
    for (const PeProfile& pe : job.pes) events.add(pe);
    return events.done();
}

}  // namespace quietus::profile
