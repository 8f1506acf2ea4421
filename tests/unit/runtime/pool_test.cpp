// SPDX-License-Identifier: MIT
#include "engines/cpu/cores.hpp"
#include "engines/cpu/team.hpp"
#include "support/context.hpp"

#include <sched.h>

#include <fstream>
#include <latch>

namespace het::core::cpu {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

TEST(Pool, NeverRunsMoreTasksThanItHasCoresEvenWithHelpers) {
    std::atomic<int> running = 0;
    std::atomic<int> left = 300;
    Pool pool(3);
    pool.push(
        [&] {
            EXPECT_LE(++running, 3);
            std::this_thread::yield();
            --running;
            --left;
        },
        300);
    const auto help = [&] {
        while (left > 0) {
            pool.help();
        }
    };
    const std::jthread other(help);
    help();
}

TEST(Pool, IdleWorkersStealFromABusyOne) {
    std::latch all(4);
    std::latch over(1);
    Pool pool(4);
    pool.push([&] {
        pool.push([&] { all.arrive_and_wait(); }, 3);
        all.arrive_and_wait();
        over.count_down();
    });
    over.wait();
    EXPECT_TRUE(all.try_wait());
}

TEST(Pool, ATaskThatRunsAloneHasNoCompany) {
    std::atomic<int> running = 0;
    std::latch left(420);
    Pool pool(4);
    for (int round = 0; round < 20; ++round) {
        pool.push(
            [&] {
                ++running;
                std::this_thread::yield();
                --running;
                left.count_down();
            },
            20);
        pool.push([&] {
            pool.alone([&] {
                EXPECT_EQ(running++, 0);
                std::this_thread::yield();
                EXPECT_EQ(--running, 0);
            });
            left.count_down();
        });
    }
    left.wait();
}

/// The state letter and the number of context switches of each worker.
std::string workers_activity() {
    std::string text;
    for (const auto &task : fs::directory_iterator("/proc/self/task")) {
        std::ifstream status(task.path() / "status");
        std::string line;
        std::getline(status, line);
        const bool worker = line.ends_with("het-cpu");
        while (worker && std::getline(status, line)) {
            text += line.starts_with("State") || line.find("ctxt") != std::string::npos ? line : "";
        }
    }
    return text;
}

TEST(Pool, SleepsWhenIdle) {
    std::latch done(8);
    Pool pool(3);
    pool.push([&] { done.count_down(); }, 8);
    done.wait();
    // A worker that spun or napped would never let two readings agree.
    std::string before;
    for (int reading = 0; reading < 200 && (before.empty() || before != workers_activity());
         ++reading) {
        before = workers_activity();
        std::this_thread::sleep_for(50ms);
    }
    EXPECT_EQ(before, workers_activity());
    EXPECT_THAT(before, testing::HasSubstr("sleeping"));
    EXPECT_THAT(before, testing::Not(testing::HasSubstr("running")));
}

TEST(Team, SharesTheCoresWithItsRivalsAndSparesThemSmallWork) {
    Pool pool(8);
    EXPECT_EQ(PoolTeam(pool, 1).claim(1s), 8U);
    EXPECT_EQ(PoolTeam(pool, 4).claim(1s), 2U);
    EXPECT_EQ(PoolTeam(pool, 1).claim(1us), 1U);
}

TEST(Cores, FollowTheAffinityMask) {
    std::jthread([] {
        cpu_set_t one{};
        CPU_SET(sched_getcpu(), &one);
        ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
        EXPECT_EQ(usable_cores(), 1U);
    }).join();
}

TEST(Cores, FollowTheTightestQuotaOfEitherKindOfCgroup) {
    const test::Scratch root;
    const auto write = [&](const fs::path &file, const char *text) {
        fs::create_directories((root.path() / file).parent_path());
        std::ofstream(root.path() / file) << text;
    };
    write("proc/self/cgroup", "0::/a/b:c\n");
    write("sys/fs/cgroup/a/b:c/cpu.max", "max 100000\n");
    EXPECT_EQ(cgroup_quota(root.path()), std::nullopt);
    write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
    EXPECT_EQ(cgroup_quota(root.path()), 2.5);
    write("sys/fs/cgroup/a/b:c/cpu.max", "400000 100000\n");
    EXPECT_EQ(cgroup_quota(root.path()), 2.5);

    write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/box\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write("sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "50000\n");
    write("sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(cgroup_quota(root.path()), 0.5);
}

} // namespace
} // namespace het::core::cpu
