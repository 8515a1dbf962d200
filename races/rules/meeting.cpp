#include "races/rules/meeting.h"

namespace quietus::races {
namespace {

// A member can be one blocking collective ahead of another, and many non-blocking ones.
unsigned meeting_place(const Turn& turn, Blocking blocking) {
    const uint64_t round = blocking == Blocking::yes ? turn.number % 2 : 2 + turn.number % 512;
    return (turn.team.id % meeting_places + round) % meeting_places;
}

}  // namespace

Meeting::Meeting(Thread& thread, SiteId site, const Turn& turn, const Extent& source, Blocking blocking)
    : checker_(thread.checker()), site_(site), turn_(turn), source_(source), place_(meeting_place(turn, blocking)) {
    thread.record(source, {.site = site, .traits = Access::local_buffer});
    if (blocking == Blocking::yes) checker_.file.zone(checker_.pe).contributions[place_] = source.block_bytes;
    thread.release(checker_.board().meetings[place_], checker_.board().pool, site);
}

size_t Meeting::contributions() const {
    size_t bytes = 0;
    for (int rank = 0; rank < turn_.team.size; rank++) {
        bytes += checker_.file.zone(turn_.team.pe(rank)).contributions[place_];
    }
    return bytes;
}

void Meeting::leave(Thread& thread, const Extent& dest) const {
    thread.acquire(checker_.board().meetings[place_], checker_.board().pool);
    thread.record(source_, {.site = site_, .traits = Access::local_buffer});
    thread.record(dest, {.site = site_, .traits = Access::writes | Access::local_buffer});
}

void Meeting::hold(Thread& thread, const Extent& dest, unsigned lane) {
    const Key origin = thread.key().on_context(collectives_context).towards(checker_.pe).in_lane(lane);
    completion_ = {origin, thread.now(), site_};
    if (source_.address != dest.address) thread.record(source_, {origin, 0, site_, Access::local_buffer});
    thread.record(dest, {origin, 0, site_, Access::writes | Access::local_buffer});
    thread.end_epoch();
}

void Meeting::complete(Thread& thread) const {
    thread.acquire(checker_.board().meetings[place_], checker_.board().pool);
    thread.learn({&completion_, 1});
    checker_.buffers.retire({thread.key(), thread.clock()}, *checker_.layout);
}

}  // namespace quietus::races
