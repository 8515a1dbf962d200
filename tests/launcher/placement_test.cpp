// Placement, on machines that hwloc makes up.
#include <gtest/gtest.h>

#include <iterator>
#include <random>
#include <set>
#include <sstream>

#include "tools/oshrun/options.h"
#include "tools/oshrun/pe_groups.h"

namespace quietus::oshrun {
namespace {

Topology synthetic(const std::string& description) {
    setenv("HWLOC_SYNTHETIC", description.c_str(), 1);
    Topology cpus = usable_cpus(true);
    unsetenv("HWLOC_SYNTHETIC");
    return cpus;
}

// Each PE's CPUs on 2 sockets of 2 NUMA nodes of 3 cores of 2 hardware threads.
std::string placed(const std::string& command_line, const CpuLoads& loads = {}) {
    std::istringstream words("-x OMP_NUM_THREADS=1 " + command_line + " program");
    const Options options = parse_options({std::istream_iterator<std::string>(words), {}});
    const Topology cpus = synthetic("package:2 numa:2 l3:1 core:3 pu:2");
    const int pes = options.pes().value_or(pes_for_host(options.placement, cpus));
    std::string text;
    for (const CpuSet& set : place_pes(options.placement, pes, cpus, loads).by_pe) {
        const std::string named = name_numbers("", {set.begin(), set.end()});
        text += (text.empty() ? "" : " | ") + named.substr(named.find(' ') + 1);
    }
    return text;
}

TEST(Placement, APeGetsACoreForEachThreadWithinOneNumaNode) {
    EXPECT_EQ(placed("-n 3"), "0-1 | 2-3 | 4-5");
    for (const std::string width : {"-c 2", "-x OMP_NUM_THREADS=2,4", "-genv OMP_NUM_THREADS 2", "--map-by slot:pe=2",
                                    "-bind-to core:2", "-c2 -x OMP_NUM_THREADS=6"}) {
        EXPECT_EQ(placed("-n 3 " + width), "0-3 | 6-9 | 12-15") << width;
    }
    EXPECT_EQ(placed("-c 2"), "0-3 | 6-9 | 12-15 | 18-21 | 4-5, 10-11 | 16-17, 22-23");
    EXPECT_EQ(placed("-n 2 -c 4"), "0-7 | 12-19");
}

TEST(Placement, ThreadsThatOutnumberTheCoresGetHardwareThreadsOrNoBinding) {
    EXPECT_EQ(placed("-n 4 -c 6"), "0-5 | 6-11 | 12-17 | 18-23");
    EXPECT_EQ(placed("-n 5 -c 6"), "");
    EXPECT_EQ(placed("-n 13"), "");
    EXPECT_EQ(placed("-n 2 --bind-to none"), "");
}

TEST(Placement, TheObjectsOfOtherLaunchers) {
    EXPECT_EQ(placed("-n 3 --bind-to hwthread"), "0 | 1 | 2");
    EXPECT_EQ(placed("-n 3 --bind-to hwthread --map-by core"), "0 | 2 | 4");
    EXPECT_EQ(placed("-n 3 --bind-to NUMA"), "0-5 | 6-11 | 12-17");
    EXPECT_EQ(placed("-n 2 --bind-to l3cache"), "0-5 | 6-11");
    EXPECT_EQ(placed("-n 3 --bind-to socket"), "0-11 | 12-23 | 0-11");
    EXPECT_EQ(placed("-n 2 --bind-to socket --map-by core"), "0-11 | 0-11");
    EXPECT_EQ(placed("-n 3 --map-by socket --bind-to core"), "0-1 | 12-13 | 2-3");
    EXPECT_EQ(placed("-n 2 --map-by package:PE=3"), "0-5 | 12-17");
    EXPECT_EQ(placed("--map-by ppr:1:socket"), "0-11 | 12-23");
    EXPECT_EQ(placed("--map-by ppr:2:socket:PE=2,OVERSUBSCRIBE"), "0-3 | 6-9 | 12-15 | 18-21");
    EXPECT_EQ(placed("--map-by ppr:2:node"), "0-1 | 2-3");
    EXPECT_TRUE(placed("-n 30 --bind-to socket").ends_with("0-11 | 12-23"));
}

TEST(Placement, OtherJobsAreAvoided) {
    EXPECT_EQ(placed("-n 2", {{0, 1}, {3, 1}}), "6-7 | 8-9");
    EXPECT_EQ(placed("-n 1 -c 3", {{0, 1}}), "6-11");
    EXPECT_EQ(placed("-n 1 --bind-to socket", {{0, 1}}), "12-23");
}

TEST(Placement, PesThatFitNeverShareACore) {
    std::mt19937 random(7);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % static_cast<unsigned>(most)); };
    for (int round = 0; round < 200; round++) {
        const int threads = up_to(2);
        const Topology cpus = synthetic("package:" + std::to_string(up_to(3)) + " numa:" + std::to_string(up_to(3)) +
                                        " core:" + std::to_string(up_to(5)) + " pu:" + std::to_string(threads));
        Placement placement;
        placement.threads = up_to(count_of(cpus, Level::core));
        placement.bind_to = Level::core;
        placement.map_by = static_cast<Level>(up_to(5));
        CpuLoads loads;
        for (const Cpu& cpu : cpus) loads[cpu.number] = up_to(3) - 1;
        const int pes = up_to(count_of(cpus, Level::core) / placement.threads);
        const Bindings bindings = place_pes(placement, pes, cpus, loads);
        std::set<int> used;
        for (const CpuSet& set : bindings.by_pe) {
            ASSERT_EQ(std::ssize(set), placement.threads * threads);
            used.insert(set.begin(), set.end());
        }
        ASSERT_EQ(std::ssize(used), pes * placement.threads * threads);
        ASSERT_EQ(used, std::set<int>(bindings.occupied.begin(), bindings.occupied.end()));
    }
}

}  // namespace
}  // namespace quietus::oshrun
