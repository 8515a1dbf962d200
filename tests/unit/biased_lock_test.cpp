#include "common/threads/biased_lock.h"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>

namespace quietus {
namespace {

TEST(BiasedLock, KeepsThreadsApartWhileTheFavourComesAndGoes) {
    BiasedLock::prepare_process();
    BiasedLock lock;
    volatile long shared = 0;
    std::atomic<bool> rivals_are_done{false};
    long own_turns = 0;
    std::thread favoured([&] {
        for (; !rivals_are_done; own_turns++) {
            const std::lock_guard guard(lock);
            shared = shared + 1;
        }
    });
    constexpr long turns = 3000;
    const auto rival = [&](bool tries) {
        for (long turn = 0; turn < turns; turn++) {
            while (tries && !lock.try_lock()) std::this_thread::yield();
            if (!tries) lock.lock();
            shared = shared + 1;
            lock.unlock();
            std::this_thread::sleep_for(std::chrono::microseconds(20));  // time to win the favour back
        }
    };
    std::thread trying(rival, true);
    rival(false);
    trying.join();
    rivals_are_done = true;
    favoured.join();
    EXPECT_EQ(shared, own_turns + 2 * turns);
}

TEST(BiasedLock, FavourIsEarnedAndEndsWhenAnotherThreadAsks) {
    BiasedLock::prepare_process();
    BiasedLock lock;
    EXPECT_FALSE(lock.enter_by_favour());
    for (unsigned turn = 0; turn < BiasedLock::streak_for_favour; turn++) lock.lock(), lock.unlock();
    ASSERT_TRUE(lock.enter_by_favour());
    EXPECT_FALSE(lock.try_lock());
    std::thread([&] { EXPECT_FALSE(lock.try_lock()); }).join();
    lock.unlock();
    EXPECT_FALSE(lock.enter_by_favour());
    ASSERT_TRUE(lock.try_lock());
    lock.unlock();
}

}  // namespace
}  // namespace quietus
