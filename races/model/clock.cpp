#include "races/model/clock.h"

#include <algorithm>

namespace quietus::races {
namespace {

// Beyond this, a clock takes everything on a lane's route for delivered, which can only hide a race.
constexpr size_t most_lanes = 512;

bool precedes(const Tick& tick, Key key) { return tick.key < key; }

// Fed ticks in their order, it recognizes those that an earlier one implies.
class Redundancy {
public:
    bool implies(const Tick& tick) {
        const Key key = tick.key;
        if (key.stream() != route_.stream()) complete_ = 0;
        if (key.route() != route_) delivered_ = 0;
        route_ = key.route();
        if (tick.epoch <= std::max(complete_, delivered_)) return true;
        if (key == key.stream()) complete_ = tick.epoch;
        if (key.has_target() && !key.is_lane()) delivered_ = tick.epoch;
        return false;
    }

private:
    Key route_;
    Epoch complete_ = 0;
    Epoch delivered_ = 0;
};

}  // namespace

Tick Clock::find(Key key) const {
    const auto found = std::lower_bound(ticks_.begin(), ticks_.end(), key, precedes);
    return found != ticks_.end() && found->key == key ? *found : Tick{key, 0};
}

std::span<const Tick> Clock::ticks_of_pe(unsigned pe) const {
    const auto first = std::lower_bound(ticks_.begin(), ticks_.end(), Key::of_thread(pe, 0), precedes);
    return {first, std::find_if(first, ticks_.end(), [&](const Tick& tick) { return tick.key.pe() != pe; })};
}

bool Clock::join(std::span<const Tick> other) {
    // Mostly the keys are there already, and only their epochs change.
    bool learnt = false;
    auto own = ticks_.begin();
    for (const Tick& tick : other) {
        while (own != ticks_.end() && own->key < tick.key) ++own;
        if (own == ticks_.end() || own->key != tick.key) {
            merge(other);
            return true;
        }
        learnt |= own->epoch < tick.epoch;
        if (own->epoch <= tick.epoch) *own = tick;
    }
    return learnt;
}

void Clock::merge(std::span<const Tick> other) {
    spare_.clear();
    Redundancy redundancy;
    size_t lanes = 0;
    auto own = ticks_.begin();
    auto theirs = other.begin();
    while (own != ticks_.end() || theirs != other.end()) {
        const bool takes_own = theirs == other.end() || (own != ticks_.end() && !(theirs->key < own->key));
        Tick tick = takes_own ? *own++ : *theirs++;
        if (takes_own && theirs != other.end() && theirs->key == tick.key) {
            if (theirs->epoch >= tick.epoch) tick = *theirs;
            ++theirs;
        }
        if (redundancy.implies(tick)) continue;
        lanes += tick.key.is_lane() ? 1 : 0;
        spare_.push_back(tick);
    }
    ticks_.swap(spare_);
    if (lanes > most_lanes) fold_lanes();
}

void Clock::fold_lanes() {
    spare_.clear();
    for (Tick tick : ticks_) {
        if (tick.key.is_lane()) tick.key = tick.key.delivered();
        if (spare_.empty() || spare_.back().key != tick.key) {
            spare_.push_back(tick);
        } else if (spare_.back().epoch < tick.epoch) {
            spare_.back() = tick;
        }
    }
    ticks_.swap(spare_);
}

}  // namespace quietus::races
