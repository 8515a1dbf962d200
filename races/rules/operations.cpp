#include "races/rules/operations.h"

#include <algorithm>

namespace quietus::races {
namespace {

// A put of one aligned word may be a flag, and gets a lane. Larger ones are bulk writes.
bool is_one_word(const Extent& extent) {
    const size_t bytes = extent.span();
    return bytes <= 8 && std::has_single_bit(bytes) && extent.address % bytes == 0;
}

bool by_key(const Tick& a, const Tick& b) { return a.key < b.key; }

}  // namespace

Operation::Operation(Thread& thread, SiteId site, unsigned context, int pe)
    : thread_(thread),
      site_(site),
      context_(context),
      pe_(pe),
      route_(thread.key().on_context(context).towards(pe)),
      zone_(thread.checker().file.zone(pe)) {
    thread.checker().handles.note_user(context, thread.key());
}

std::optional<Place> Operation::remote(const Extent& extent) const {
    if (extent.is_empty()) return std::nullopt;
    const std::optional<uint64_t> offset = thread_.checker().layout->offset_of(extent.address, extent.span());
    return offset ? std::optional(Place{pe_, *offset}) : std::nullopt;
}

Access Operation::under_way(Key origin, uint8_t traits, Atomicity atomicity) {
    return {origin, thread_.now_for_update(site_), site_, traits, atomicity};
}

void Operation::use_source(const Extent& source, Key origin, Blocking blocking) {
    thread_.record(source, blocking == Blocking::yes ? Access{.site = site_, .traits = Access::local_buffer}
                                                     : under_way(origin, Access::local_buffer));
}

Vector<Tick> Operation::deliveries() const {
    Vector<Tick> ticks;
    for (Tick tick : thread_.clock().ticks_of_pe(route_.pe())) {
        if (tick.key != tick.key.on_context(context_).fenced()) continue;
        tick.key = tick.key.towards(pe_).delivered();
        ticks.push_back(tick);
    }
    return ticks;
}

void Operation::announce(SharedClock& clock, std::optional<Key> lane) {
    const Epoch epoch = thread_.now_for_update(site_);
    thread_.stamp(site_, true);
    Vector<Tick> arrived = deliveries();
    if (lane) {
        const Tick own{*lane, epoch, site_, true};
        arrived.insert(std::upper_bound(arrived.begin(), arrived.end(), own, by_key), own);
    }
    thread_.publish(clock, zone_.pool, arrived);
}

void Operation::put(const Extent& dest, const Extent& source, Blocking blocking) {
    const std::optional<Place> place = remote(dest);
    if (!place) return use_source(source, route_, blocking);
    const bool is_flag = is_one_word(dest);
    const Key origin = is_flag ? route_.in_lane(lane_of(place->offset)) : route_;
    use_source(source, origin, blocking);
    thread_.record(*place, dest, under_way(origin, Access::writes | (is_flag ? 0 : Access::bulk)), context_);
    if (is_flag) {
        for (size_t part = 0; part < dest.span(); part += cell_bytes) {
            announce(zone_.flags[lane_of(place->offset + part)], origin);
        }
    } else {
        announce(zone_.bulk_writers[route_.pe() % sender_places], std::nullopt);
    }
    thread_.end_epoch(site_);
}

// The data travels in a lane of the signal's: to see the signal proves that it has arrived, and nothing about other
// puts. A sum proves all that were added. A value that was set proves only its own put, which may have overtaken the
// last.
void Operation::put_signal(const Extent& dest, const Extent& source, const Extent& signal,
                           std::optional<uint64_t> set_value, Atomicity atomicity, Blocking blocking) {
    const std::optional<Place> word = remote(signal);
    if (!word) return;
    const unsigned flag_lane = lane_of(word->offset);
    const unsigned value_lane = value_lane_of(set_value.value_or(0));
    const Key lane = route_.in_lane(set_value ? (1 + value_lane) * flag_lanes + flag_lane : flag_lane);
    use_source(source, lane, blocking);
    if (const std::optional<Place> place = remote(dest)) {
        thread_.record(*place, dest, under_way(lane, Access::writes | Access::bulk), context_);
        announce(zone_.bulk_writers[route_.pe() % sender_places], std::nullopt);
    }
    if (set_value) {
        SignalValues& values = zone_.signal_values[flag_lane];
        values.is_used = true;
        announce(values.clocks[value_lane], lane);
    } else {
        note_other_update(flag_lane);
    }
    update_word(*word, signal, atomicity);
    thread_.end_epoch();
}

void Operation::update_word(Place place, const Extent& word, Atomicity atomicity) {
    const unsigned lane = lane_of(place.offset);
    thread_.record(place, word, under_way(route_.in_lane(lane), Access::writes, atomicity), context_);
    announce(zone_.flags[lane], route_.in_lane(lane));
}

void Operation::note_other_update(unsigned lane) {
    std::atomic<bool>& is_updated = zone_.signal_values[lane].is_also_updated;
    if (!is_updated.load(std::memory_order_relaxed)) is_updated = true;
}

void Operation::get(const Extent& dest, const Extent& source, Blocking blocking) {
    const Access read = blocking == Blocking::yes ? Access{.site = site_} : under_way(route_, Access::ignores_fence);
    if (const std::optional<Place> place = remote(source)) thread_.record(*place, source, read);
    Access write = read;
    write.traits |= Access::writes | Access::local_buffer;
    thread_.record(dest, write);
}

void Operation::start_atomic(const Extent& word, Atomicity atomicity, bool writes, const Extent& result) {
    const std::optional<Place> place = remote(word);
    if (!place) return;
    const unsigned lane = lane_of(place->offset);
    if (!result.is_empty()) {
        thread_.record(result, under_way(route_, Access::writes | Access::local_buffer | Access::ignores_fence));
        thread_.checker().handles.add_fetch(context_, {pe_, lane});
    }
    if (!writes) {
        return thread_.record(*place, word, under_way(route_.in_lane(lane), Access::ignores_fence, atomicity),
                              context_);
    }
    note_other_update(lane);
    update_word(*place, word, atomicity);
    thread_.end_epoch(site_);
}

void Operation::begin_fetch(const Extent& word, Atomicity atomicity, bool writes) {
    const std::optional<Place> place = remote(word);
    if (!place) return;
    const Access access{{}, thread_.now(), site_, static_cast<uint8_t>(writes ? Access::writes : 0), atomicity};
    thread_.record(*place, word, access, context_);
    if (!writes) return;
    note_other_update(lane_of(place->offset));
    announce(zone_.flags[lane_of(place->offset)], std::nullopt);
    thread_.end_epoch();
}

void Operation::end_fetch(const Extent& word) {
    if (const std::optional<Place> place = remote(word)) thread_.observe(*place, word.span());
    thread_.learn(deliveries());
}

void Operation::store_flag(Place place, const Extent& extent, Atomicity atomicity) {
    thread_.record(place, extent, {{}, 0, site_, Access::writes | Access::direct, atomicity}, context_);
    for (size_t part = 0; part < extent.span(); part += cell_bytes) {
        if (atomicity) note_other_update(lane_of(place.offset + part));
        announce(zone_.flags[lane_of(place.offset + part)], std::nullopt);
    }
    thread_.end_epoch();
}

// The epoch goes on, or each store of a loop would have a history of its own.
void Operation::store_to_neighbour(Place place, const Extent& extent) {
    thread_.record(place, extent, {{}, 0, site_, Access::writes | Access::direct | Access::bulk}, context_);
    announce(zone_.bulk_writers[route_.pe() % sender_places], std::nullopt);
}

// A fence does not hold a call back, so the handler learns of no deliveries.
void Operation::call_handler() {
    thread_.now_for_update(site_);
    thread_.stamp(site_, true);
    thread_.publish(zone_.callers[route_.pe() % sender_places], zone_.pool, {});
    thread_.end_epoch(site_);
}

Ordering::Ordering(Thread& thread, SiteId site, unsigned context, Kind kind, std::span<const int> pes)
    : thread_(thread), retires_buffers_(kind != fence) {
    Checker& checker = thread.checker();
    for (const Tick& known : thread.stamp(site).ticks_of_pe(checker.pe)) {
        if (known.key != known.key.thread()) continue;
        if (known.key != thread.key() && !checker.handles.may_have_used(context, known.key)) continue;
        const Key stream = known.key.on_context(context);
        for (const int pe : pes) covered_.push_back({stream.towards(pe), known.epoch, site});
        if (!pes.empty()) continue;
        covered_.push_back({kind == fence   ? stream.fenced()
                            : kind == quiet ? stream
                                            : stream.sources_released(),
                            known.epoch, site});
    }
    std::sort(covered_.begin(), covered_.end(), by_key);
    const auto same_key = [](const Tick& a, const Tick& b) { return a.key == b.key; };
    covered_.erase(std::unique(covered_.begin(), covered_.end(), same_key), covered_.end());
    thread.end_epoch();

    if (kind != quiet) return;
    fetches_ = checker.handles.take_fetches(context);
    if (pes.empty() && !has_threads) return;
    for (const Fetch fetch : fetches_) checker.handles.add_fetch(context, fetch);  // some are a later quiet's
}

void Ordering::finish() {
    Checker& checker = thread_.checker();
    thread_.learn(covered_);
    for (const Fetch fetch : fetches_) thread_.acquire_flag(checker.file.zone(fetch.pe), fetch.lane, std::nullopt);
    if (retires_buffers_) checker.buffers.retire({thread_.key(), thread_.clock()}, *checker.layout);
}

}  // namespace quietus::races
