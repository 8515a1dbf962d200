#include "shmem/observe/advice.h"

#include <algorithm>

#include "common/output/message.h"

namespace quietus::profile {
namespace {

constexpr uint64_t calls_of_a_loop = 100;
constexpr uint64_t largest_small_fetch = 1024;
constexpr uint64_t fewest_meetings = 3;
constexpr double least_share_of_time = 0.05;

// The names of C and of Fortran are made of the same words.
bool has_word(const JobSite& site, std::initializer_list<const char*> words) {
    std::string name = site.routine + '_';
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return std::ranges::any_of(words,
                               [&](const char* word) { return name.find(formatted("_%s_", word)) != name.npos; });
}

bool is_fetch(const JobSite& site) {
    return has_word(site, {"g", "get", "getmem", "iget", "ibget", "fetch", "fadd", "finc", "swap", "cswap"});
}

bool is_atomic_update(const JobSite& site) {
    return has_word(site, {"atomic", "add", "inc", "set"}) && !is_fetch(site) && site.totals.bytes != 0;
}

bool is_in_a_loop(const JobSite& site) { return site.totals.calls >= calls_of_a_loop * site.by_pe.size(); }

bool takes_time(const JobSite& site, const std::vector<PeProfile>& pes) {
    double elapsed = 0;
    for (const auto& [pe, totals] : site.by_pe) elapsed += static_cast<double>(pes[pe].elapsed_ns);
    return static_cast<double>(site.totals.ns) >= least_share_of_time * elapsed;
}

// On the direct path a fetch never waits, and there is nothing to gain.
bool waits_for_each_fetch(const JobSite& site) {
    const Totals& totals = site.totals;
    return is_fetch(site) && !has_word(site, {"nbi"}) && totals.bytes <= largest_small_fetch * totals.calls &&
           2 * totals.waited_ns > totals.ns;
}

// The last PE to arrive is the one that need not wait. PEs that are late by turns all wait alike.
std::vector<int> late_pes(const JobSite& site) {
    if (!has_word(site, {"barrier", "sync", "reduce", "to_all"})) return {};
    if (site.totals.calls < fewest_meetings * site.by_pe.size()) return {};
    uint64_t longest = 0;
    for (const auto& [pe, totals] : site.by_pe) longest = std::max(longest, totals.waited_ns);
    std::vector<int> late;
    for (const auto& [pe, totals] : site.by_pe) {
        if (4 * totals.waited_ns < longest) late.push_back(pe);
    }
    return 2 * late.size() <= site.by_pe.size() && 2 * site.totals.waited_ns > site.totals.ns ? late
                                                                                              : std::vector<int>();
}

}  // namespace

std::string advice_for(const JobSite& site, const std::vector<PeProfile>& pes) {
    if (!takes_time(site, pes)) return "";
    if (const std::vector<int> late = late_pes(site); !late.empty()) {
        return readable_pes(late) + (late.size() == 1 ? " arrives" : " arrive") +
               " late here time after time, and the others wait. Even out the work before this line.";
    }
    if (!is_in_a_loop(site)) return "";
    if (waits_for_each_fetch(site)) {
        return "Each of these fetches waits for its own round trip. If the loop's iterations are independent, put it "
               "in shmemx_forall, which lets them travel together.";
    }
    if (2 * site.lone_quiets > site.totals.calls) {
        return "A quiet follows every single transfer. Issue them all and then call it once; where only their order "
               "matters, shmem_fence is enough.";
    }
    if (is_atomic_update(site) && pes[site.by_pe.begin()->first].connection.atomics == "ucx") {
        return "These atomics go through the network card one by one. SHMEM_ATOMICS=cpu sends them in batches.";
    }
    return "";
}

}  // namespace quietus::profile
