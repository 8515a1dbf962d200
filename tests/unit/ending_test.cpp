// The state is the process's own, so each walk through it runs in a child.
#include "common/ending/ending.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>
#include <vector>

#include "common/ending/gate.h"

namespace quietus {
namespace {

void in_child(void (*walk)()) {
    EXPECT_EXIT((walk(), _exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS)), testing::ExitedWithCode(0),
                "");
}

void start() { ASSERT_TRUE(advance(PhaseEvent::init) && advance(PhaseEvent::init_done)); }

TEST(Ending, TheGateIsClosedFromTeardownUntilTheNextInit) {
    in_child([] {
        EXPECT_FALSE(advance(PhaseEvent::teardown));
        start();
        EXPECT_FALSE(gate_is_closed());
        EXPECT_TRUE(advance(PhaseEvent::teardown) && gate_is_closed() && this_thread.closes_gate);
        EXPECT_FALSE(peers_may_leave() || advance(PhaseEvent::finalize_done));
        EXPECT_TRUE(advance(PhaseEvent::all_have_met) && peers_may_leave() && !peers_may_be_gone());
        EXPECT_TRUE(advance(PhaseEvent::fence_failed) && peers_may_be_gone());
        EXPECT_TRUE(advance(PhaseEvent::finalize_done) && gate_is_closed() && !this_thread.closes_gate);
        start();
        EXPECT_FALSE(gate_is_closed() || peers_may_leave() || peers_may_be_gone());
    });
}

TEST(Ending, OneOfManyThreadsEndsThePe) {
    in_child([] {
        start();
        std::atomic<int> winners{0};
        std::vector<std::thread> threads;
        for (const PhaseEvent event : {PhaseEvent::teardown, PhaseEvent::global_exit}) {
            for (int copy = 0; copy < 4; copy++) threads.emplace_back([&, event] { winners += advance(event); });
        }
        for (std::thread& thread : threads) thread.join();
        EXPECT_EQ(winners, 1);
        EXPECT_FALSE(advance(PhaseEvent::init));
    });
}

TEST(Ending, AForkedChildNeverStartsAgain) {
    in_child([] {
        EXPECT_FALSE(advance(PhaseEvent::fork) || is_forked_child());
        start();
        EXPECT_TRUE(advance(PhaseEvent::fork) && is_forked_child());
        EXPECT_FALSE(advance(PhaseEvent::init) || advance(PhaseEvent::teardown) || advance(PhaseEvent::global_exit));
    });
}

TEST(Ending, AFailureOverridesAGlobalExitAndIsFinal) {
    in_child([] {
        start();
        EXPECT_TRUE(advance(JobEvent::news_of_ending) && job_is_ending() && !job_has_failed());
        obey_job_state();
        EXPECT_FALSE(gate_is_closed());
        EXPECT_TRUE(advance(JobEvent::global_exit));
        obey_job_state();
        EXPECT_TRUE(gate_is_closed());
        EXPECT_TRUE(advance(JobEvent::failure) && job_has_failed());
        EXPECT_FALSE(advance(JobEvent::global_exit) || advance(JobEvent::all_have_flushed));
    });
}

TEST(Ending, ADyingPeLeavesTheSharedStateAlone) {
    in_child([] {
        std::atomic<JobState> shared{JobState::running};
        share_job_state(shared);
        abort_this_pe_only();
        EXPECT_TRUE(job_has_failed());
        EXPECT_EQ(shared, JobState::running);
    });
}

}  // namespace
}  // namespace quietus
