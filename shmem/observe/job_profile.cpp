#include "shmem/observe/job_profile.h"

#include <tuple>

namespace quietus::profile {

JobProfile::JobProfile(std::vector<PeProfile> all) : pes(std::move(all)), site_numbers(pes.size()) {
    std::map<std::vector<CodeAddress>, std::vector<SourcePlace>> known_places;
    std::map<std::tuple<std::string_view, const SourcePlace&, std::string_view>, size_t> numbers;
    for (size_t pe = 0; pe < pes.size(); pe++) {
        for (const SiteProfile& own : pes[pe].sites) {
            std::vector<SourcePlace>& places = known_places[own.calls];
            if (places.empty()) places = program_places(own.calls);
            const SourcePlace& place = places[0];
            const auto [entry, is_new] = numbers.try_emplace({own.routine, place, own.region}, sites.size());
            if (is_new) sites.push_back({own.routine, place, own.region});
            JobSite& site = sites[entry->second];
            site.totals += own.totals;
            site.lone_quiets += own.lone_quiets;
            site.by_pe[static_cast<int>(pe)] += own.totals;
            std::vector<std::string> callers;
            for (size_t index = 1; index < places.size(); index++) callers.push_back(places[index].brief);
            site.by_callers[callers][static_cast<int>(pe)] += own.totals;
            site_numbers[pe].push_back(entry->second);
        }
    }
}

}  // namespace quietus::profile
