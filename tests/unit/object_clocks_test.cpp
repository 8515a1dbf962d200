#include "races/model/object_clocks.h"

#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <set>
#include <vector>

namespace quietus::races {
namespace {

std::vector<uintptr_t> random_addresses(size_t count) {
    std::mt19937_64 random(count);
    std::vector<uintptr_t> addresses(count);
    for (uintptr_t& address : addresses) address = random();
    return addresses;
}

TEST(ObjectClocks, AThousandObjectsHaveAClockEach) {
    const auto clocks = std::make_unique<ObjectClocks>();
    std::set<const ObjectClocks::Slot*> taken;
    for (const uintptr_t object : random_addresses(1000)) {
        EXPECT_EQ(clocks->for_acquire(object), nullptr);
        EXPECT_TRUE(taken.insert(&clocks->for_release(object)).second);
    }
}

// Otherwise order would be lost, and a right program would get a report.
TEST(ObjectClocks, AnObjectKeepsItsClockWhenTheTableOverflows) {
    const auto clocks = std::make_unique<ObjectClocks>();
    std::vector<std::pair<uintptr_t, const ObjectClocks::Slot*>> released;
    for (const uintptr_t object : random_addresses(20000)) released.emplace_back(object, &clocks->for_release(object));
    for (const auto& [object, slot] : released) {
        ASSERT_EQ(clocks->for_acquire(object), slot);
        ASSERT_EQ(&clocks->for_release(object), slot);
    }
}

}  // namespace
}  // namespace quietus::races
