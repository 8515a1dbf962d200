#include "shmem/heap/allocator.h"

#include <gtest/gtest.h>

#include <random>

#include "common/base/bits.h"
#include "common/system/descriptor.h"
#include "spml/memory/arena.h"

namespace quietus {
namespace {

// The live blocks, and by brute force whether another would fit among them.
class Model {
public:
    explicit Model(size_t capacity) : capacity_(capacity) {}

    bool is_free(size_t offset, size_t size, size_t ignored = SIZE_MAX) const {
        return offset + size <= capacity_ && std::none_of(blocks.begin(), blocks.end(), [&](const auto& block) {
                   return block.first != ignored && block.first < offset + size && offset < block.first + block.second;
               });
    }
    bool has_room(size_t size, size_t alignment) const {
        return is_free(0, size) || std::any_of(blocks.begin(), blocks.end(), [&](const auto& block) {
                   return is_free(round_up(block.first + block.second, std::max(alignment, Allocator::granule)), size);
               });
    }

    std::map<size_t, size_t> blocks;

private:
    size_t capacity_;
};

class AllocatorProperty : public testing::TestWithParam<unsigned> {};

TEST_P(AllocatorProperty, NeverOverlapsAndFailsOnlyWhenNothingFits) {
    constexpr size_t capacity = 64 * kibibyte;
    std::mt19937 random(GetParam());
    Allocator allocator(capacity);
    Model model(capacity);
    int failures = 0;
    for (int step = 0; step < 4000; step++) {
        const size_t size = 1 + random() % (size_t{2} << random() % 14);
        const unsigned action = model.blocks.empty() ? 0 : random() % 5;
        if (action < 2) {
            const size_t alignment = size_t{1} << random() % 13;
            const std::optional<size_t> offset = allocator.allocate(size, alignment, nullptr);
            ASSERT_EQ(offset.has_value(), model.has_room(size, alignment));
            failures += offset ? 0 : 1;
            if (!offset) continue;
            ASSERT_EQ(*offset % std::max(alignment, Allocator::granule), 0U);
            ASSERT_TRUE(model.is_free(*offset, size));
            ASSERT_GE(allocator.high_water(), *offset + size);
            model.blocks[*offset] = size;
            continue;
        }
        const auto block = std::next(model.blocks.begin(), static_cast<long>(random() % model.blocks.size()));
        ASSERT_EQ(allocator.at(block->first)->size, block->second);
        if (step > 1000) {
            const size_t end = block->first + block->second;
            ASSERT_EQ(allocator.around(end - 1), allocator.at(block->first));
            ASSERT_EQ(allocator.around(end), allocator.at(end));
        }
        if (action == 2 || action == 3) {
            const bool fits = model.is_free(block->first, size, block->first);
            ASSERT_EQ(allocator.resize(block->first, size, nullptr).has_value(), fits);
            if (fits) block->second = size;
        } else {
            allocator.release(block->first);
            model.blocks.erase(block);
        }
    }
    EXPECT_GT(failures, 0) << "the heap never filled up";
    for (const auto& [offset, size] : model.blocks) allocator.release(offset);
    EXPECT_EQ(allocator.allocate(capacity, 1, nullptr), 0U) << "the holes did not merge";
}

INSTANTIATE_TEST_SUITE_P(Seeds, AllocatorProperty, testing::Range(1U, 5U));

TEST(Allocator, RefusesSizesThatWouldOverflow) {
    Allocator allocator(mebibyte);
    EXPECT_FALSE(allocator.allocate(SIZE_MAX, 1, nullptr));
    EXPECT_FALSE(allocator.allocate(SIZE_MAX - 7, 64, nullptr));
    ASSERT_EQ(allocator.allocate(1, 1, nullptr), 0U);
    EXPECT_FALSE(allocator.allocate(1, size_t{1} << 62, nullptr));
    EXPECT_FALSE(allocator.resize(0, SIZE_MAX, nullptr));
}

TEST(Allocator, FindsEachOfManyBlocks) {
    Allocator allocator(gibibyte);
    std::vector<size_t> offsets(5000);
    for (size_t i = 0; i < offsets.size(); i++) offsets[i] = *allocator.allocate(i + 1, 64, nullptr);
    for (size_t i = 0; i < offsets.size(); i += 2) allocator.release(offsets[i]);
    for (size_t i = 0; i < offsets.size(); i++) {
        const Allocator::Block* block = allocator.at(offsets[i]);
        ASSERT_EQ(block != nullptr ? block->size : 0, i % 2 != 0 ? i + 1 : 0);
    }
}

TEST(Allocator, TakesTheSmallestHoleThatFits) {
    Allocator allocator(mebibyte);
    const size_t large = *allocator.allocate(4096, 1, nullptr);
    allocator.allocate(16, 1, nullptr);
    const size_t small = *allocator.allocate(256, 1, nullptr);
    allocator.allocate(16, 1, nullptr);
    allocator.release(large);
    allocator.release(small);
    EXPECT_EQ(allocator.allocate(200, 1, nullptr), small);
}

class ArenaTest : public testing::Test {
protected:
    Mapping memory = Mapping::zeroed(mebibyte);
    std::unique_ptr<spml::Arena::Records> records = std::make_unique<spml::Arena::Records>();
    spml::Arena arena{memory, (records->start_at(line_pair), *records)};
};

TEST_F(ArenaTest, AKeyedBlockLivesUntilItsLastUserLetsGoAndComesBackZeroed) {
    char* block = arena.attach(7, 1000);
    block[999] = 1;
    EXPECT_NE(arena.attach(7 + records->by_key.size(), 1000), block);
    EXPECT_EQ(arena.attach(7, 1000), block);
    arena.detach(block);
    EXPECT_EQ(arena.attach(7, 1000)[999], 1);
    arena.detach(block);
    arena.detach(block);
    EXPECT_EQ(arena.attach(8, 1000), block);
    EXPECT_EQ(block[999], 0);
}

TEST_F(ArenaTest, BlocksAreAlignedAndApartUntilItIsFull) {
    std::mt19937 random(1);
    std::map<char*, size_t> blocks;
    for (size_t size = 1; char* block = arena.allocate(size); size = 1 + random() % 20000) blocks[block] = size;
    ASSERT_GT(blocks.size(), 30U);
    const char* end = memory.data() + line_pair;
    for (const auto& [block, size] : blocks) {
        EXPECT_EQ(address_of(block) % line_pair, 0U);
        EXPECT_GE(block, end);
        end = block + size;
    }
    EXPECT_LE(end, memory.data() + mebibyte);
    arena.release(blocks.rbegin()->first);
    EXPECT_EQ(arena.allocate(blocks.rbegin()->second), blocks.rbegin()->first);
    EXPECT_EQ(arena.allocate(SIZE_MAX), nullptr);
}

}  // namespace
}  // namespace quietus
