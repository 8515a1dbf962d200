#include "spml/task.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>

namespace quietus::spml {
namespace {

constexpr size_t task_stack = 256 * kibibyte;

template <class Body>
void start(Task& task, Body& body) {
    task.start([](void* argument) { (*static_cast<Body*>(argument))(); }, &body);
}

void wait_for_flag(const bool& flag) {
    wait([&] { return flag; }, [](Stall& stall) { stall.what = "for the flag"; });
}

TEST(Task, IsSuspendedByAWaitAndByARequest) {
    bool flag = false;
    Request request;
    request.add_part(3);
    int steps = 0;
    auto body = [&] {
        wait_for_flag(flag), steps++;
        request.await(), steps++;
    };
    Task task(task_stack);
    start(task, body);
    task.resume();
    ASSERT_FALSE(task.can_resume());
    Stall stall;
    task.explain(stall);
    EXPECT_EQ(stall.what, "for the flag");

    flag = true;
    ASSERT_TRUE(task.can_resume());
    task.resume();
    EXPECT_EQ(steps, 1);
    ASSERT_FALSE(task.can_resume() || task.test());
    task.explain(stall);
    EXPECT_EQ(stall.peer, 3);

    request.finish_part();
    ASSERT_TRUE(task.can_resume());
    task.resume();
    EXPECT_TRUE(steps == 2 && task.test());
}

TEST(Task, KeepsItsCallOnAnotherThread) {
    Task task(task_stack);
    auto body = [] { poll_once(), poll_once(); };
    this_thread.call = {"starter"};
    start(task, body);
    this_thread.call = {};
    task.resume();
    std::thread([&] {
        task.resume();
        EXPECT_TRUE(this_thread.call.name == nullptr && this_thread.task == nullptr);
    }).join();
    EXPECT_STREQ(task.call().name, "starter");
    EXPECT_FALSE(task.test());
    task.resume();
    EXPECT_TRUE(task.test());
}

TEST(Task, CanBeStartedAgainAndDeletedByItsContinuation) {
    int runs = 0;
    auto body = [&] { runs++; };
    auto* task = new Task(task_stack);
    start(*task, body);
    task->resume();
    start(*task, body);
    EXPECT_FALSE(task->test());
    delete_when_done(task);
    task->resume();
    EXPECT_EQ(runs, 2);
}

TEST(Task, KeepsTheExceptionThatItIsHandling) {
    bool still_handling = false;
    auto body = [&] {
        try {
            throw std::runtime_error("inside");
        } catch (const std::runtime_error&) {
            poll_once();
            still_handling = std::current_exception() != nullptr;
        }
    };
    Task task(task_stack);
    start(task, body);
    task.resume();
    EXPECT_FALSE(std::current_exception());
    task.resume();
    EXPECT_TRUE(still_handling);
}

TEST(Task, HasAGuardBelowItsStack) {
    const Task task(task_stack);
    EXPECT_GE(task.stack().size(), task_stack);
    volatile char* bottom = task.stack().bottom();
    bottom[0] = 1;
    EXPECT_DEATH(bottom[-1] = 1, "");
}

}  // namespace
}  // namespace quietus::spml
