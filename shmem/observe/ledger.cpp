#include "shmem/observe/ledger.h"

#include <algorithm>

#include "common/base/bits.h"

namespace quietus::profile {

// Names are literals, so the address serves as the key. PE 0 merges equal names at different addresses.
uint32_t Ledger::site_of(const CallRecord& call) {
    const uint32_t region = open_regions_.empty() ? none : open_regions_.back().region;
    const uint64_t kind = address_of(call.name) + (uint64_t{region} << 48);
    return recent_sites_->find(address_of(call.caller), kind, [&](CallChain chain) {
        if (sites_.size() >= most_chains && !site_numbers_.contains({call.name, chain, region})) chain = {chain[0]};
        const auto [known, is_new] = site_numbers_.try_emplace({call.name, chain, region}, sites_.size());
        if (is_new) sites_.push_back({call.name, chain, region, std::string_view(call.name).ends_with("_quiet")});
        return known->second;
    });
}

void Ledger::watch_quiets(const CallRecord& call, CallSite& site) {
    if (site.is_quiet) {
        if (calls_since_quiet_ == 1 && last_was_transfer_) site.lone_quiets++;
        calls_since_quiet_ = 0;
    } else if (!call.is_query) {
        calls_since_quiet_++;
        last_was_transfer_ = call.target >= 0;
    }
}

bool Ledger::begin_call(const CallRecord& call, uint64_t time) {
    const uint32_t site = site_of(call);
    sites_[site].totals += {1, call.bytes};
    totals_ += {1, call.bytes};
    if (static_cast<size_t>(call.target) < targets_.size()) {
        targets_[call.target].calls++;
        targets_[call.target].bytes += call.bytes;
    }
    if (open_call_.label != none) return false;
    watch_quiets(call, sites_[site]);
    open_call_ = {.start = time, .bytes = call.bytes, .label = site};
    return true;
}

void Ledger::end_call(uint64_t time, uint64_t waited_ns) {
    if (open_call_.label == none) return;
    open_call_.end = time;
    open_call_.busy_ns = time - open_call_.start;
    const Totals spent{0, 0, open_call_.busy_ns, std::min(waited_ns, open_call_.busy_ns)};
    sites_[open_call_.label].totals += spent;
    totals_ += spent;
    if (track_capacity_ != 0) tracks_[0].add(open_call_, track_capacity_);
    open_call_.label = none;
}

uint32_t Ledger::region_named(std::string_view name) {
    name = name.substr(0, longest_region_name);
    if (const auto known = region_numbers_.find(name); known != region_numbers_.end()) return known->second;
    if (regions_.size() == most_regions) regions_.push_back({"(further regions)", {}});
    if (regions_.size() > most_regions) return most_regions;
    region_numbers_.emplace(name, regions_.size());
    regions_.push_back({std::string(name), {}});
    return regions_.size() - 1;
}

void Ledger::begin_region(std::string_view name, Moment moment) {
    const uint32_t region = region_named(name);
    const auto open = std::ranges::find(open_regions_, region, &OpenRegion::region);
    if (open != open_regions_.end()) {
        open->depth++;
        open->passes++;
        return;
    }
    uint32_t track = 1;
    while (track <= region_tracks && std::ranges::count(open_regions_, track, &OpenRegion::track) != 0) track++;
    open_regions_.push_back({region, track, 1, 1, moment, totals_});
}

bool Ledger::end_region(std::string_view name, Moment moment) {
    const auto open = std::ranges::find(open_regions_, region_named(name), &OpenRegion::region);
    if (open == open_regions_.end()) return false;
    if (--open->depth == 0) {
        finish(*open, moment);
        open_regions_.erase(open);
    }
    return true;
}

void Ledger::finish(const OpenRegion& open, Moment moment) {
    if (moment.counted_ns <= open.start.counted_ns) return;  // it lay within a pause
    const Totals inside = totals_.since(open.before);
    regions_[open.region].totals += {open.passes, moment.counted_ns - open.start.counted_ns, inside};
    if (track_capacity_ == 0 || open.track > region_tracks) return;
    tracks_[open.track].add(
        {open.start.ns, moment.ns, open.passes, inside.bytes, moment.ns - open.start.ns, open.region}, track_capacity_);
}

void Ledger::close(Moment moment) {
    end_call(moment.ns, UINT64_MAX);
    for (const OpenRegion& open : open_regions_) finish(open, moment);
    open_regions_.clear();
}

void Ledger::add_to(PeProfile& profile, uint32_t thread) const {
    for (uint32_t depth = 0; depth < tracks_.size(); depth++) {
        if (tracks_[depth].spans().empty()) continue;
        profile.tracks.push_back({thread, depth, tracks_[depth].spans()});
        const size_t first_label = depth == 0 ? profile.sites.size() : profile.regions.size();
        for (Span& span : profile.tracks.back().spans) span.label += first_label;
    }
    const AddressSpace space;
    for (const CallSite& site : sites_) {
        profile.sites.push_back({site.routine, space.locate(site.chain),
                                 site.region == none ? "" : regions_[site.region].name, site.totals, site.lone_quiets});
    }
    profile.regions.insert(profile.regions.end(), regions_.begin(), regions_.end());
    for (size_t pe = 0; pe < targets_.size(); pe++) {
        if (targets_[pe].calls != 0) profile.targets.push_back({pe, targets_[pe]});
    }
}

}  // namespace quietus::profile
