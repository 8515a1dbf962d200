#include "common/launch/member_tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace quietus {
namespace {

TEST(MemberTree, JoinsAllMembersWithFewEdgesAndOneForEachFurtherHost) {
    std::mt19937 random(1);
    for (int round = 0; round < 200; round++) {
        std::vector<uint64_t> hosts(1 + random() % 600);
        const uint64_t host_count = 1 + random() % 100;
        for (uint64_t& host : hosts) host = random() % host_count;
        const std::vector<int> parents = parents_in_tree(hosts);
        ASSERT_EQ(parents.size(), hosts.size());
        ASSERT_EQ(parents[0], -1);
        for (int pe = 1; pe < std::ssize(hosts); pe++) {
            ASSERT_TRUE(parents[pe] >= 0 && parents[pe] < pe);
            const bool is_first_on_host = std::ranges::find(hosts, hosts[pe]) == hosts.begin() + pe;
            EXPECT_EQ(hosts[parents[pe]] != hosts[pe], is_first_on_host);
            EXPECT_LE(std::ranges::count(parents, parents[pe]), 16);
        }
    }
}

}  // namespace
}  // namespace quietus
