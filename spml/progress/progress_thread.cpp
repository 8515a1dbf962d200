#include "spml/progress/progress_thread.h"

#include <sched.h>

#include <algorithm>

#include "common/threads/backoff.h"

namespace quietus::spml {
namespace {

bool poll_sources() {
    bool did_work = false;
    engine.for_each_source([&](Source& source) { did_work |= source.poll(); });
    if (did_work) wake_sleepers();
    return did_work;
}

// Returns whether any source was due, and needed the help.
bool meet_deadlines(uint64_t time, bool program_polls) {
    bool has_helped = false;
    engine.for_each_source([&](Source& source) {
        if (source.deadline.due() > time) return;
        source.deadline.clear();
        const bool has_sent = source.flush();
        const bool has_stepped = !has_sent && !program_polls && source.poll();
        const bool has_work = source.has_work();
        const uint64_t end = now();
        source.deadline.note_help(time, end, has_sent || has_stepped);
        if (has_work) has_sent ? source.deadline.bring_forward(end + Deadline::longest) : source.deadline.renew(end);
        has_helped |= has_sent || has_stepped;
    });
    if (has_helped) wake_sleepers();
    return has_helped;
}

}  // namespace

ProgressThread::ProgressThread(EventLoop& loop)
    : loop_(loop), timer_(loop, engine.timer(), Event::When::readable, [this] {
          engine.note_expiry();
          serve(WokenBy::timer);
      }) {
    timer_.enable();
}

void ProgressThread::serve(WokenBy cause) {
    const uint64_t start = now();
    const bool program_polls = engine.polled_at() > std::max(served_at_, start - Deadline::longest / 2);
    const bool has_helped = meet_deadlines(start, program_polls);
    if (program_polls) {
        watch_descriptors(false);
        // A program that has left work behind may be waiting, with plain loads, for the answer to it.
        engine.next_look.clear();
        engine.next_look.bring_forward(start +
                                       (has_helped && !descriptors_.empty() ? Deadline::shortest : Deadline::longest));
    } else if (cause == WokenBy::message || has_helped || engine.next_look.due() <= start) {
        watch_descriptors(serve_sources(cause));
    }
    engine.for_each_source([](const Source& source) { engine.wake_for(source.deadline); });
    engine.wake_for(engine.next_look);
    served_at_ = start;
}

// Returns whether the descriptors will tell of further work.
bool ProgressThread::serve_sources(WokenBy cause) {
    engine.next_look.clear();
    cause == WokenBy::message ? answer_further_requests() : static_cast<void>(poll_sources());
    Source::Sleep sleep = Source::Sleep::until_woken;
    engine.for_each_source([&](Source& source) { sleep = std::max(sleep, source.prepare_to_sleep()); });
    if (sleep == Source::Sleep::until_next_look) engine.request_look();
    const bool must_retry = sleep == Source::Sleep::briefly;
    // Usually the program was inside a call, and has left it by the next try.
    retry_delay_ = must_retry ? std::clamp(2 * retry_delay_, Deadline::shortest, Deadline::longest) : 0;
    if (must_retry) engine.next_look.bring_forward(now() + retry_delay_);
    return !must_retry;
}

// A PE that has had an answer often asks again at once. Waking for each request would take several round trips, since
// the kernel does not let this thread displace a computing program again and again.
void ProgressThread::answer_further_requests() {
    constexpr uint64_t time_awake = 50 * microsecond;
    constexpr unsigned most_skipped_chances = 127;
    const uint64_t before = engine.answers;
    poll_sources();
    const uint64_t first = engine.answers;
    if (first == before || chances_skipped_++ < chances_to_skip_) return;
    const uint64_t start = now();
    uint64_t answers = first;
    for (uint64_t time = start, answered_at = start;
         time - answered_at < time_awake && time - start < Deadline::longest && engine.polled_at() < start;
         time = now()) {
        if (poll_sources() && engine.answers != answers) answers = engine.answers, answered_at = now();
    }
    // If no more requests came, the next 1, 3, 7 and so on answers are not followed by staying awake.
    chances_skipped_ = 0;
    chances_to_skip_ = answers - first >= 2 ? 0 : std::min(2 * chances_to_skip_ + 1, most_skipped_chances);
}

void ProgressThread::watch_descriptors(bool on) {
    engine.for_each_source([&](const Source& source) {
        auto found = descriptors_.find(&source);
        if (found == descriptors_.end()) {
            if (!on || source.descriptor() < 0) return;
            const auto on_message = [this] { serve(WokenBy::message); };
            found =
                descriptors_.try_emplace(&source, loop_, source.descriptor(), Event::When::readable, on_message).first;
        }
        if (found->second.is_enabled() != on) on ? found->second.enable() : found->second.disable();
    });
}

void use_spare_cpus(const Machine& machine) {
    cpu_set_t cpus;
    if (sched_getaffinity(getppid(), sizeof cpus, &cpus) != 0) return;
    for (const Member& member : machine.members()) {
        cpu_set_t taken;
        CPU_AND(&taken, &cpus, &member.cpus);
        CPU_XOR(&cpus, &cpus, &taken);
    }
    CPU_OR(&cpus, &cpus, &machine.members()[machine.own_index()].cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace quietus::spml
