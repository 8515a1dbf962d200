#include <gtest/gtest.h>

#include <random>
#include <set>

#include "common/base/packing.h"
#include "spml/ucx/registrations.h"
#include "tests/unit/batch_fixture.h"

namespace quietus::spml {
namespace {

constexpr size_t segment_size = BatchFixture::segment_size;

class Batch {
public:
    Batch& add(RecordKind kind, size_t length, Address address, std::initializer_list<uint64_t> words = {},
               std::string_view data = {}) {
        bytes += bytes_of(Head::of(kind, length, address));
        for (const uint64_t value : words) bytes += bytes_of(value);
        bytes += data;
        bytes.resize(round_up(bytes.size(), word));
        ends.insert(bytes.size());
        return *this;
    }
    Batch& put(Address address, std::string_view data) { return add(RecordKind::put, data.size(), address, {}, data); }
    Batch& atomic(AtomicOp op, uint8_t width, Address address, std::initializer_list<uint64_t> operands) {
        return add(RecordKind::atomic, atomic_code({op, width}, true), address, operands);
    }

    std::string bytes;
    std::set<size_t> ends{0};
};

Batch every_kind() {
    Batch batch;
    batch.put(Address::of(0, 3), "hello")
        .add(RecordKind::get, 4, Address::of(0, 4))
        .add(RecordKind::put_strided, 2, Address::of(1, 0), {5, 3}, "aabbcc")
        .add(RecordKind::get_strided, 1, Address::of(1, 1), {5, 3})
        .add(RecordKind::select, 0, {1})
        .atomic(AtomicOp::add, 4, Address::of(0, 8), {'x'})
        .atomic(AtomicOp::compare_swap, 4, Address::of(0, 8), {'y', 'x'})
        .add(RecordKind::message, 2, {}, {77}, "hi");
    return batch;
}

void expect_refused(const std::string& bytes) {
    BatchFixture target;
    EXPECT_FALSE(target.receive(bytes));
    EXPECT_EQ(target.memory, BatchFixture().memory);
    EXPECT_TRUE(target.messages.empty());
}

TEST(Batch, RecordsApplyInOrderAndTheirRepliesComeEndToEnd) {
    BatchFixture target;
    const auto reply = target.receive(every_kind().bytes);
    ASSERT_TRUE(reply);
    EXPECT_EQ(std::string(reply->begin(), reply->end()), std::string("elloabc\0\0\0\0x\0\0\0", 15));
    EXPECT_EQ(std::string(target.memory[1].data(), 12), std::string("aa\0\0\0bb\0\0\0cc", 12));
    EXPECT_EQ(target.memory[0][8], 0);
    EXPECT_EQ(target.memory[2][8], 'y');
    EXPECT_EQ(target.messages, (decltype(target.messages){{77, "hi"}}));
}

TEST(Batch, OneCutInsideARecordIsRefusedWhole) {
    const Batch batch = every_kind();
    for (size_t length = 0; length < batch.bytes.size(); length++) {
        if (!batch.ends.contains(length)) expect_refused(batch.bytes.substr(0, length));
    }
}

TEST(Batch, OneBadRecordKeepsTheGoodOnesFromApplying) {
    expect_refused(every_kind().put(Address::of(0, segment_size - 1), "xx").bytes);
    expect_refused(every_kind().put(Address::of(2, 0), "x").bytes);
    expect_refused(every_kind().add(RecordKind::get, 1, Address::of(1, segment_size)).bytes);
    expect_refused(every_kind().add(RecordKind::select, 0, {2}).bytes);
    expect_refused(every_kind().add(static_cast<RecordKind>((1U << kind_bits) - 1), 0, {}).bytes);
    expect_refused(every_kind().atomic(AtomicOp::add, 8, Address::of(0, 4), {1}).bytes);
    expect_refused(every_kind().add(RecordKind::put_strided, 1, Address::of(0, 8), {~uint64_t{0}, 2}, "xx").bytes);
    expect_refused(every_kind().add(RecordKind::get_strided, 8, Address::of(0, 0), {0, uint64_t{1} << 61}).bytes);
}

TEST(Batch, RepliesAreBounded) {
    Batch batch;
    for (size_t replied = 0; replied <= largest_batch; replied += segment_size)
        batch.add(RecordKind::get, segment_size, {});
    expect_refused(batch.bytes);
}

TEST(Batch, DamageIsRefusedUntouchedOrStaysInBounds) {
    std::mt19937 random(1);
    const auto untouched = BatchFixture().memory;
    int refused = 0;
    constexpr int rounds = 5000;
    for (int round = 0; round < rounds; round++) {
        std::string bytes = every_kind().bytes;
        for (unsigned flips = 1 + random() % 3; flips > 0; flips--)
            bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
        BatchFixture target;
        if (target.receive(bytes)) continue;
        refused++;
        ASSERT_EQ(target.memory, untouched);
    }
    EXPECT_GT(refused, rounds / 4);
    EXPECT_LT(refused, rounds);
}

TEST(Piece, PiecesCoverTheHeapAndStaySmall) {
    size_t index = max_segments;
    for (size_t offset = 0; offset < 4 * gibibyte;) {
        const Piece piece = Piece::around({offset});
        EXPECT_EQ(piece.start.bits, offset);
        EXPECT_EQ(piece.index, index++);
        EXPECT_EQ(Piece::around(piece.start + (piece.size - 1)).index, piece.index);
        EXPECT_EQ(piece.size, std::clamp(offset, 2 * mebibyte, Piece::largest));
        offset += piece.size;
    }
    EXPECT_EQ(Piece::around(Address::of(3, gibibyte)).index, 3U);
}

}  // namespace
}  // namespace quietus::spml
