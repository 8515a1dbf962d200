#include "spml/batch/pacer.h"

#include <gtest/gtest.h>

namespace quietus::spml {
namespace {

class PacerTest : public testing::Test {
protected:
    enum class Leaves { at_once, soon, with_the_tick };

    // A burst begins so long after a batch has left.
    Leaves burst_after(uint64_t silence, bool sent_by_tick = false) {
        pacer.note_send(second, sent_by_tick);
        return burst_at(second + silence);
    }
    Leaves burst_at(uint64_t time) {
        if (pacer.begin_burst(time)) return Leaves::at_once;
        return ticker.take_hurry() ? Leaves::soon : Leaves::with_the_tick;
    }
    void wait_after_each_of_many_bursts() {
        for (int burst = 0; burst < 100; burst++) ticker.note_poll(), burst_after(30 * microsecond);
    }

    Ticker ticker;
    Pacer pacer{ticker};
};

TEST_F(PacerTest, TheFirstOperationLeavesAtOnceAndTheNextSoon) {
    EXPECT_EQ(burst_after(100 * microsecond), Leaves::at_once);
    EXPECT_EQ(burst_after(microsecond), Leaves::soon);
    EXPECT_TRUE(ticker.is_set());
}

TEST_F(PacerTest, AProgramThatWaitsIsNotHurriedUntilItPausesOrStopsWaiting) {
    wait_after_each_of_many_bursts();
    EXPECT_EQ(burst_after(100 * microsecond), Leaves::with_the_tick);
    EXPECT_EQ(burst_after(5 * millisecond), Leaves::at_once);
    wait_after_each_of_many_bursts();
    EXPECT_EQ(burst_after(100 * microsecond, true), Leaves::at_once);
    EXPECT_EQ(burst_after(microsecond), Leaves::soon);
}

TEST_F(PacerTest, AStreamIsCutOnlyAFewTimes) {
    for (int cut = 0; cut < 8; cut++) burst_after(microsecond, true);
    EXPECT_EQ(burst_after(microsecond, true), Leaves::with_the_tick);
}

TEST_F(PacerTest, ATickBetweenFullBatchesIsNoPause) {
    pacer.continue_stream(second - 200 * microsecond, second);
    EXPECT_EQ(burst_after(100 * microsecond, true), Leaves::soon);
    EXPECT_EQ(burst_after(500 * microsecond, true), Leaves::at_once);
}

TEST_F(PacerTest, TheTimeForWhichATickDisplacesTheProgramIsNoPause) {
    const uint64_t start = now() - 200 * microsecond;
    pacer.note_send(start, true);
    ticker.end_tick(start);
    EXPECT_EQ(burst_at(start + 220 * microsecond), Leaves::soon);
    EXPECT_EQ(burst_at(now() + 100 * microsecond), Leaves::at_once);
}

}  // namespace
}  // namespace quietus::spml
