#include "shmem/observe/timeout_profile.h"

#include "common/launch/control_channel.h"
#include "common/system/clock.h"
#include "shmem/observe/own_profile.h"
#include "shmem/observe/profile_report.h"

namespace quietus {
namespace {

// A PE that is stopped sends nothing.
constexpr uint64_t time_to_deliver = 3 * second;
constexpr uint64_t time_between_looks = 5 * millisecond;

}  // namespace

TimeoutProfile::TimeoutProfile(spml::Fabric& fabric, Control& control, const Settings& settings)
    : fabric_(fabric), control_(control), settings_(settings) {
    if (!is_profiled(fabric)) return;
    timer_ = std::make_unique<Event>(fabric.loop(), [this] { fabric_.own_pe() == 0 ? collect() : end_(); });
    if (fabric.directory().machine_of(0) == fabric.directory().own_machine()) {
        deliveries_ = fabric.machine().attach<Delivery>(spml::profiles_key, fabric.machine().size());
    }
}

void TimeoutProfile::write(std::function<void()> end) {
    if (!is_wanted() || end_) return;
    end_ = std::move(end);
    deliver(encode(own_profile(fabric_)));
    deadline_ = now() + time_to_deliver;
    timer_->fire_after(fabric_.own_pe() == 0 ? 0 : from_seconds(seconds_to_write_profile));
}

void TimeoutProfile::deliver(std::string_view snapshot) {
    if (deliveries_ == nullptr) return control_.answer(0, Topic::profile, snapshot);
    spml::Arena& arena = fabric_.machine().arena();
    char* block = arena.allocate(snapshot.size());
    if (block == nullptr) return;
    Delivery& own = deliveries_[fabric_.machine().own_index()];
    own.size = snapshot.copy(block, snapshot.size());
    own.offset = arena.offset_of(block);
}

void TimeoutProfile::collect() {
    while (std::optional<std::string> snapshot = control_.take_answer(Topic::profile)) {
        snapshots_.push_back(std::move(*snapshot));
    }
    for (Delivery& delivery : std::span(deliveries_, fabric_.machine().size())) {
        if (const size_t offset = delivery.offset.exchange(0); offset != 0) {
            snapshots_.emplace_back(fabric_.machine().arena().at(offset), delivery.size);
        }
    }
    if (std::ssize(snapshots_) < fabric_.size() && now() < deadline_) return timer_->fire_after(time_between_looks);
    profile::write_files(settings_, fabric_.size(), snapshots_, profile::Ending::timeout);
    end_();
}

}  // namespace quietus
