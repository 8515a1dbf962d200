#include "races/report/explanation.h"

#include "races/model/handles.h"

namespace quietus::races {
namespace {

// The earlier access is known to have been started, but not to be over. The later one's clock shows what came between.
class Incomplete {
public:
    Incomplete(const SiteTable& sites, const Race& race, const Viewpoint& viewpoint)
        : sites_(sites),
          earlier_(race.earlier),
          viewpoint_(viewpoint),
          origin_(race.earlier.origin),
          is_default_(origin_.context() == default_context),
          quiet_(is_default_ ? "shmem_quiet" : "shmem_ctx_quiet"),
          fence_(is_default_ ? "shmem_fence" : "shmem_ctx_fence") {}

    std::string explain() const {
        if (origin_.context() == collectives_context) {
            return "a non-blocking collective holds its buffers until it is complete; call shmemx_req_wait first";
        }
        if (const Tick fence = viewpoint_.clock.find(origin_.fenced()); is_since(fence)) return only_fenced(fence);
        for (const Tick& tick : viewpoint_.clock.ticks_of_pe(origin_.pe())) {
            const Key key = tick.key;
            if (key.thread() != origin_.thread() || key.context() == 0 || !is_since(tick)) continue;
            if (key.stream() == origin_.stream() && key.has_target() && key == key.route()) {
                return sites_.call(tick.site) + " completes only operations on the PEs that it names; call " + quiet_;
            }
            if (key.stream() != origin_.stream() && (key == key.stream() || key == key.fenced())) {
                return sites_.call(tick.site) + " acts on another context; call " + quiet_ + " for this one";
            }
        }
        if (earlier_.has(Access::local_buffer)) {
            return "the buffer is the library's until the operation is complete; call " + quiet_ + " first";
        }
        return origin_.thread() == viewpoint_.thread ? within_thread() : between_threads();
    }

private:
    bool is_since(const Tick& tick) const { return tick.epoch >= earlier_.epoch; }
    std::string kind() const {
        return earlier_.has(Access::ignores_fence) ? "non-blocking fetches" : earlier_.atomicity ? "atomics" : "puts";
    }

    std::string only_fenced(const Tick& fence) const {
        if (sites_.what(viewpoint_.clock.find(origin_.thread()).site) == "shmemx_call") {
            return sites_.call(fence.site) + " does not order remote calls; call " + quiet_ + " instead";
        }
        const char* cause = earlier_.has(Access::ignores_fence)
                                ? " does not order non-blocking fetches"
                                : " completes nothing, and orders only deliveries to one PE";
        return sites_.call(fence.site) + cause + "; call " + quiet_ + " instead";
    }

    std::string within_thread() const {
        const bool fence_would_do =
            viewpoint_.fenced_context == origin_.context() && !earlier_.has(Access::ignores_fence);
        return kind() + " stay under way after their calls return; call " + (fence_would_do ? fence_ : quiet_) +
               " between the two";
    }

    std::string between_threads() const {
        const Tick last = viewpoint_.clock.find(origin_.thread());
        if (last.site == 0) return "the operation is not complete; call " + quiet_ + " after it";
        const std::string call = sites_.call(last.site);
        if (last.by_update != 0) {
            const bool ignores_fence = earlier_.has(Access::ignores_fence) || sites_.what(last.site) == "shmemx_call";
            const std::string or_fence = ignores_fence ? "" : ", or " + fence_ + " if both go to one PE";
            return call + " can overtake earlier " + kind() + "; call " + quiet_ + " before it" + or_fence;
        }
        const bool is_sync = is_default_ && call.starts_with("shmem_sync_all");
        return call + " does not complete " + kind() + "; call " + quiet_ + " before it" +
               (is_sync ? ", or use shmem_barrier_all" : "");
    }

    const SiteTable& sites_;
    const Access& earlier_;
    const Viewpoint& viewpoint_;
    Key origin_;
    bool is_default_;
    std::string quiet_;
    std::string fence_;
};

std::string mismatch(Atomicity one, Atomicity other) {
    if (one == Atomicity::of_processor() || other == Atomicity::of_processor()) {
        return "the processor's atomics and OpenSHMEM's do not exclude each other; use OpenSHMEM's for both";
    }
    if (one.differs_only_in_domain(other)) {
        return "atomics in different atomicity domains do not exclude each other; use contexts of one team";
    }
    return "atomics of different types or sizes do not exclude each other; use one type for both";
}

}  // namespace

std::string explanation(const SiteTable& sites, const Race& race, const Viewpoint& viewpoint) {
    const Access& earlier = race.earlier;
    if (earlier.atomicity && race.later.atomicity) return mismatch(earlier.atomicity, race.later.atomicity);
    const Key thread = earlier.origin.thread();
    if (earlier.outlasts_call() && (thread == viewpoint.thread || viewpoint.clock[thread] >= earlier.epoch)) {
        return Incomplete(sites, race, viewpoint).explain();
    }
    if (thread.pe() == viewpoint.thread.pe()) {
        return "nothing synchronizes the two threads in between; add a join, a mutex or a barrier, after "
               "shmem_quiet if an operation is under way";
    }
    const std::string advice =
        "nothing synchronizes the two PEs in between; add shmem_barrier_all, a lock, or a signal and a wait";
    return advice + (earlier.atomicity || race.later.atomicity ? ", or make both accesses atomic" : "");
}

}  // namespace quietus::races
