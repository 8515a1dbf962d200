// One thread's calls and regions. It reads no clock and takes no lock.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <tuple>

#include "common/system/call_chain.h"
#include "shmem/observe/call_record.h"
#include "shmem/observe/profile_data.h"

namespace quietus::profile {

struct Moment {
    uint64_t ns;
    uint64_t counted_ns;  // on a clock that stands while the profile is paused
};

class Ledger {
public:
    // Later names share one region, so that a name made from a loop's counter cannot use up the memory.
    static constexpr size_t most_regions = 1000;
    static constexpr size_t longest_region_name = 200;
    static constexpr size_t region_tracks = 8;
    // Later sites are kept without their callers.
    static constexpr size_t most_chains = 10000;

    // With a capacity of 0 there is no timeline.
    Ledger(int npes, size_t track_capacity) : targets_(npes), track_capacity_(track_capacity) {}

    // False for a call inside another, which is counted at once: its time is the outer call's.
    bool begin_call(const CallRecord& call, uint64_t time);
    void end_call(uint64_t time, uint64_t waited_ns);

    void begin_region(std::string_view name, Moment moment);
    // False if no region of that name is open.
    bool end_region(std::string_view name, Moment moment);

    // Another thread is to go on with the ledger.
    void forget_stack() { recent_sites_->clear(); }
    // Ends whatever is open. An unfinished call counts as waiting.
    void close(Moment moment);
    void add_to(PeProfile& profile, uint32_t thread) const;

private:
    static constexpr uint32_t none = UINT32_MAX;

    struct CallSite {
        const char* routine;
        CallChain chain;
        uint32_t region;
        bool is_quiet;
        Totals totals{};
        uint64_t lone_quiets = 0;
    };
    // A region that is begun again before it ends is open once.
    struct OpenRegion {
        uint32_t region;
        uint32_t track;
        uint64_t depth;
        uint64_t passes;
        Moment start;
        Totals before;
    };

    uint32_t site_of(const CallRecord& call);
    uint32_t region_named(std::string_view name);
    void watch_quiets(const CallRecord& call, CallSite& site);
    void finish(const OpenRegion& open, Moment moment);

    std::shared_ptr<ChainNumbers> recent_sites_ = std::make_shared<ChainNumbers>();  // a copy records no calls
    std::map<std::tuple<const char*, CallChain, uint32_t>, uint32_t> site_numbers_;
    std::vector<CallSite> sites_;
    std::vector<Traffic> targets_;
    Totals totals_;
    Span open_call_{.label = none};
    uint64_t calls_since_quiet_ = 0;
    bool last_was_transfer_ = false;

    std::map<std::string, uint32_t, std::less<>> region_numbers_;
    std::vector<RegionProfile> regions_;
    std::vector<OpenRegion> open_regions_;

    size_t track_capacity_;
    std::array<Track, 1 + region_tracks> tracks_;
};

}  // namespace quietus::profile
