#include "tools/oshcheck/speed.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

namespace quietus::oshcheck {
namespace {

constexpr size_t most_partners = 16;
constexpr size_t most_listed = 8;
constexpr double standing_out = 2;  // times the median
constexpr size_t large_put = mebibyte;
constexpr size_t puts_in_stream = 1024;

// The seconds that each takes: a fetching atomic, a large put with its quiet, and one small put of a stream.
using Times = std::array<double, 3>;
struct Pair {
    std::string name;
    Times times;
};

// Symmetric. The first is for a neighbour on the host; all zero if there is none.
std::array<Times, 1 + most_partners> own_times;

// The median of several spells, which one interruption does not move.
template <class Step>
double time_of(double seconds, Step step) {
    std::array<double, 5> spells{};
    step();
    for (double& spell : spells) {
        const double start = seconds_now();
        long steps = 0;
        for (long more = 1; spell < seconds / spells.size(); more = steps / 2 + 1, spell = seconds_now() - start) {
            for (long i = 0; i < more; i++, steps++) step();
        }
        spell /= static_cast<double>(steps);
    }
    std::sort(spells.begin(), spells.end());
    return spells[spells.size() / 2];
}

Times measure(const Round& buffers, int pe, double seconds) {
    const auto round_trip = [&] { shmem_uint64_atomic_fetch_inc(buffers.dest + buffer_words - 1, pe); };
    const auto large = [&] {
        shmem_putmem(buffers.dest, buffers.source, large_put, pe);
        shmem_quiet();
    };
    const auto stream = [&] {
        for (size_t index = 0; index < puts_in_stream; index++) shmem_uint64_p(buffers.dest + index, index, pe);
        shmem_quiet();
    };
    return {time_of(seconds / 3, round_trip), time_of(seconds / 3, large),
            time_of(seconds / 3, stream) / puts_in_stream};
}

void print_row(const std::string& name, const Times& times) {
    printf("  %-34s %9.3f us %9.0f MB/s %9.2f M/s\n", name.c_str(), times[0] * 1e6, large_put / times[1] / 1e6,
           1e-6 / times[2]);
}

void print_pairs(const std::string& title, std::vector<Pair> pairs) {
    if (pairs.empty()) return;
    Times median{};
    for (size_t kind = 0; kind < median.size(); kind++) {
        std::ranges::sort(pairs, {}, [&](const Pair& pair) { return pair.times[kind]; });
        median[kind] = pairs[(pairs.size() - 1) / 2].times[kind];
    }
    print_row(title + ", median of " + std::to_string(pairs.size()), median);
    const auto slowness = [&](const Pair& pair) {
        return std::max({pair.times[0] / median[0], pair.times[1] / median[1], pair.times[2] / median[2]});
    };
    std::erase_if(pairs, [&](const Pair& pair) { return slowness(pair) < standing_out; });
    std::ranges::sort(pairs, std::greater(), slowness);
    for (size_t i = 0; i < std::min(pairs.size(), most_listed); i++)
        print_row("  stands out: " + pairs[i].name, pairs[i].times);
    if (pairs.size() > most_listed) printf("    and %zu more\n", pairs.size() - most_listed);
}

}  // namespace

double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// In each step, every host's first PE measures to another host. A few hosts try all pairs, and many a spread of them.
void report_speed(const std::vector<Host>& hosts, const Round& buffers, double seconds) {
    const size_t partners = std::min(hosts.size() - 1, most_partners);
    const auto partner_of = [&](size_t host, size_t step) -> const Host& {
        return hosts[(host + 1 + (step - 1) * (hosts.size() - 1) / partners) % hosts.size()];
    };
    const size_t own = std::ranges::find(hosts, buffers.me, &Host::first_pe) - hosts.begin();
    const int neighbour =
        shmem_team_translate_pe(SHMEM_TEAM_SHARED, shmem_team_n_pes(SHMEM_TEAM_SHARED) - 1, SHMEM_TEAM_WORLD);
    for (size_t step = 0; step <= partners; step++) {
        if (own < hosts.size() && (step > 0 || neighbour != buffers.me)) {
            const int pe = step > 0 ? partner_of(own, step).first_pe : neighbour;
            own_times[step] = measure(buffers, pe, seconds / static_cast<double>(partners + 1));
        }
        shmem_barrier_all();
    }
    if (buffers.me != 0 || buffers.pes == 1) return;

    std::vector<Pair> within;
    std::vector<Pair> between;
    for (size_t host = 0; host < hosts.size(); host++) {
        decltype(own_times) times{};
        shmem_getmem(times.data(), own_times.data(), sizeof times, hosts[host].first_pe);
        if (times[0][0] > 0) within.push_back({hosts[host].name, times[0]});
        for (size_t step = 1; step <= partners; step++)
            between.push_back({hosts[host].name + " to " + partner_of(host, step).name, times[step]});
    }
    printf("\n%-36s %12s %14s %13s\n", "Speed", "round trip", "1 MiB puts", "8-byte puts");
    print_pairs("within a host", within);
    print_pairs("between hosts", between);
}

}  // namespace quietus::oshcheck
