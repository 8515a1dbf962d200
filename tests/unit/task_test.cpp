#include <gtest/gtest.h>

#include <functional>
#include <stdexcept>
#include <thread>

#include "spml/background.h"
#include "spml/progress/task_pool.h"

namespace quietus::spml {
namespace {

constexpr size_t task_stack = 256 * kibibyte;

struct Blocking final : Background::Operation {
    explicit Blocking(std::function<void()> code) : body(std::move(code)) {}
    const Condition* begin() override { return nullptr; }
    void run() override { body(); }

    std::function<void()> body;
};

class TaskTest : public testing::Test {
protected:
    TaskTest() { engine.open(); }
    ~TaskTest() override { engine.close(), task_pool::release(); }

    void wait_for_flag(Switch others = Switch::allowed) {
        wait(
            others, [&] { return flag; }, [](Stall& stall) { stall.what = "for the flag"; });
    }

    Background background;
    Background::Queue queue;
    bool flag = false;
};

TEST_F(TaskTest, IsSuspendedByAWaitAndByARequest) {
    Request request;
    request.add_part(3);
    int steps = 0;
    Blocking operation([&] {
        wait_for_flag(), steps++;
        request.await(Switch::allowed), steps++;
    });
    background.start(queue, operation);
    EXPECT_FALSE(engine.poll());
    Stall stall;
    background.explain(operation, stall);
    EXPECT_EQ(stall.what, "for the flag");

    flag = true;
    EXPECT_TRUE(engine.poll());
    EXPECT_TRUE(steps == 1 && !operation.test());
    background.explain(operation, stall);
    EXPECT_EQ(stall.peer, 3);

    request.finish_part();
    EXPECT_TRUE(engine.poll());
    EXPECT_TRUE(steps == 2 && operation.test());
}

TEST_F(TaskTest, AWaitThatMayNotSwitchStaysWhereItIs) {
    Background::Queue other_queue;
    Blocking setter([&] {
        wait(
            Switch::allowed, [looks = std::make_shared<int>()] { return ++*looks > 3; }, [](Stall&) {}),
            flag = true;
    });
    Blocking waiter([&] { wait_for_flag(Switch::never); });
    background.start(other_queue, setter);
    ASSERT_FALSE(flag);
    background.start(queue, waiter);
    EXPECT_TRUE(waiter.test());
}

TEST_F(TaskTest, AQueueRunsInOrder) {
    std::string order;
    Blocking first([&] { wait_for_flag(), order += '1'; });
    Blocking second([&] { order += '2'; });
    background.start(queue, first);
    background.start(queue, second);
    EXPECT_EQ(order, "");
    flag = true;
    background.await_all(queue);
    EXPECT_EQ(order, "12");
}

[[gnu::noinline]] const char* current_call() { return this_thread.call.name; }

TEST_F(TaskTest, KeepsItsCallAndItsExceptionOnAnotherThread) {
    const char* call = nullptr;
    bool still_handling = false;
    Blocking operation([&] {
        try {
            throw std::runtime_error("inside");
        } catch (const std::runtime_error&) {
            wait_for_flag();
            call = current_call();
            still_handling = std::current_exception() != nullptr;
        }
    });
    this_thread.call = {"starter"};
    background.start(queue, operation);
    this_thread.call = {};
    EXPECT_FALSE(std::current_exception());
    flag = true;
    std::thread([&] {
        engine.poll();
        EXPECT_TRUE(this_thread.call.name == nullptr && this_thread.task == nullptr);
    }).join();
    EXPECT_STREQ(call, "starter");
    EXPECT_TRUE(still_handling);
}

TEST_F(TaskTest, ComputesInItsStartersModeAndKeepsItsFlagsForIt) {
    volatile double one = 1;
    volatile double sum = 0;
    Blocking operation([&] {
        wait_for_flag();
        sum = one + 1e-30;
    });
    fesetround(FE_UPWARD);
    operation.floating_point.begin();
    background.start(queue, operation);
    fesetround(FE_TONEAREST), feclearexcept(FE_ALL_EXCEPT);
    flag = true;
    background.await(operation);
    EXPECT_TRUE(fegetround() == FE_TONEAREST && fetestexcept(FE_INEXACT) == 0);
    operation.floating_point.end();
    EXPECT_TRUE(sum > 1 && fetestexcept(FE_INEXACT) != 0);
}

TEST_F(TaskTest, ThePoolUsesAStackAgainAndGuardsIt) {
    Task* task = task_pool::take(task_stack, Stack::Guard::yes, task_pool::Need::optional);
    ASSERT_GE(task->stack().size(), task_stack);
    volatile char* bottom = task->stack().bottom();
    bottom[0] = 1;
    EXPECT_DEATH(bottom[-1] = 1, "");
    task_pool::give_back(*task);
    EXPECT_EQ(task_pool::take(task_stack, Stack::Guard::yes, task_pool::Need::optional), task);
    task_pool::give_back(*task);
}

}  // namespace
}  // namespace quietus::spml
