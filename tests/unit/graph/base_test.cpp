// SPDX-License-Identifier: MIT
// What background threads use: their queue, and the warnings that they leave.
#include "base/warnings.hpp"
#include "base/work_queue.hpp"

#include <gtest/gtest.h>

#include <semaphore>

namespace het::core {
namespace {

TEST(WorkQueue, RunsTasksInOrderOnItsOwnThreadAndNoneOnceStopped) {
    std::vector<int> order;
    std::thread::id thread = std::this_thread::get_id();
    std::binary_semaphore last_began(0);
    WorkQueue stopped;
    stopped.stop();
    stopped.post([&] { order.push_back(-1); });
    WorkQueue queue;
    queue.post([&] { order.push_back(1); });
    queue.post([&] { order.push_back(2); }, /*fallback=*/stopped);
    queue.post([&] {
        last_began.release();
        thread = std::this_thread::get_id();
    });
    last_began.acquire();
    queue.stop();
    EXPECT_EQ(order, (std::vector{1, 2}));
    EXPECT_NE(thread, std::this_thread::get_id());
}

TEST(Warnings, KeepsTheFirst64InOrder) {
    Warnings warnings;
    for (int number = 0; number < 100; ++number) {
        warnings.add(std::to_string(number));
    }
    for (int number = 0; number < 64; ++number) {
        EXPECT_EQ(warnings.take(), std::to_string(number));
    }
    EXPECT_FALSE(warnings.take());
}

} // namespace
} // namespace het::core
