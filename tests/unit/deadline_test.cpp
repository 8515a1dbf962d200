#include "spml/progress/deadline.h"

#include <gtest/gtest.h>

namespace quietus::spml {
namespace {

constexpr uint64_t moment = microsecond;

// A program and a progress thread, on a clock of their own.
class DeadlineTest : public testing::Test {
protected:
    // Returns the delay that the work gets.
    uint64_t leave_work() {
        deadline.set(time);
        return deadline.due() - time;
    }
    void help(bool does_work, uint64_t cost = moment) {
        time = deadline.due();
        deadline.clear();
        deadline.note_help(time, time + cost, does_work);
        time += cost;
    }
    void keep_doing_the_work() {
        for (int round = 0; round < 10; round++) leave_work(), deadline.cancel();
    }

    Deadline deadline;
    uint64_t time = second;
};

TEST_F(DeadlineTest, AProgramThatStaysAwayIsServedAtOnce) {
    for (int round = 0; round < 10; round++) {
        ASSERT_TRUE(deadline.is_urgent(time));
        deadline.note_help(time, time + moment, true);
        time += 100 * microsecond;
    }
}

TEST_F(DeadlineTest, TheDelayDoublesWhileTheProgramComesStraightBack) {
    leave_work();
    for (uint64_t delay = Deadline::shortest; delay < 8 * Deadline::longest; delay *= 2) {
        help(true);
        time += moment;
        EXPECT_FALSE(deadline.is_urgent(time));
        EXPECT_EQ(leave_work(), std::min(delay, Deadline::longest));
    }
}

TEST_F(DeadlineTest, HelpThatWasNeededEndsALongDelay) {
    keep_doing_the_work();
    EXPECT_EQ(leave_work(), Deadline::longest);
    help(true);
    time += 2 * Deadline::pause;
    EXPECT_TRUE(deadline.is_urgent(time));
    EXPECT_EQ(leave_work(), Deadline::shortest);
}

TEST_F(DeadlineTest, LaterWorkDoesNotPutOffEarlierWork) {
    keep_doing_the_work();
    const uint64_t due = time + leave_work();
    time += Deadline::longest / 2;
    leave_work();
    EXPECT_EQ(deadline.due(), due);
}

TEST_F(DeadlineTest, IdleWorkIsLookedAtSeldomUntilThereIsMore) {
    leave_work();
    for (int look = 0; look < 100; look++) help(false), deadline.renew(time);
    EXPECT_EQ(deadline.due() - time, Deadline::longest_when_idle);
    EXPECT_FALSE(deadline.covers_new_work());
    EXPECT_EQ(leave_work(), Deadline::longest);
    help(true);
    deadline.renew(time);
    EXPECT_EQ(deadline.due() - time, Deadline::shortest);
}

TEST_F(DeadlineTest, CostlyHelpIsSpacedOut) {
    leave_work();
    for (int round = 0; round < 12; round++) help(true, millisecond), leave_work();
    EXPECT_EQ(deadline.due() - time, 8 * millisecond);
}

}  // namespace
}  // namespace quietus::spml
