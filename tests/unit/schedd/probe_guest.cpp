// SPDX-License-Identifier: MIT
// The BPF programs on libhet. They are loaded only in the test VM.
#include "bpf/probe.hpp"
#include "sharing/program.hpp"

#include <gtest/gtest.h>
#include <het/het.hpp>

#include <unistd.h>

#include <numeric>
#include <thread>

namespace het::bpf {
namespace {

using namespace std::chrono_literals;

class Watched : public testing::Test {
protected:
    Watched() {
        probe.attach_libraries({core::board::library_of(reinterpret_cast<void *>(&het_version))});
    }

    [[nodiscard]] het_counts on_cores() const { return probe.engines()["cpu0"]; }
    static Context make_context() {
        return Context({.struct_size = sizeof(het_context_desc), .engines = "cpu"});
    }

    Probe probe;
};

template <class Histogram> std::uint64_t samples(const Histogram &buckets, std::size_t from = 0) {
    return std::accumulate(std::begin(buckets) + from, std::end(buckets), std::uint64_t{0});
}

TEST_F(Watched, CountsEachJobOnceHoweverItRuns) {
    {
        Context context = make_context();
        const auto tiny = cpu_kernel("tiny", [](Item) {});
        const auto slow = cpu_kernel("slow", [](Item) { std::this_thread::sleep_for(2ms); });
        const auto failing = cpu_kernel("failing", [](Item) { throw Error(EDOM, "no"); });
        for (int job = 0; job < 5000; ++job) {
            context.submit(tiny, 1);
        }
        for (int job = 0; job < 10; ++job) {
            context.submit(slow, 4);
        }
        context.submit(failing, 1);
        context.submit(failing, 100);
    }
    const het_counts counters = on_cores();
    EXPECT_EQ(counters.jobs_completed, 5010U);
    EXPECT_EQ(counters.jobs_failed, 2U);
    EXPECT_GE(samples(counters.run_us, 11), 10U); // 2 ms and more
    EXPECT_GE(samples(counters.queue_us), 10U);
    EXPECT_GE(counters.busy_ns, 20'000'000U);
    const auto processes = probe.processes();
    ASSERT_EQ(processes.size(), 1U);
    EXPECT_EQ(processes.front().first.pid, static_cast<unsigned>(getpid()));
    EXPECT_EQ(processes.front().second.jobs_completed, 5010U);
}

TEST_F(Watched, CountsAnIdleContextsLastJobs) {
    Context context = make_context();
    const auto tiny = cpu_kernel("tiny", [](Item) {});
    for (unsigned jobs = 1; jobs <= 3; ++jobs) {
        context.submit(tiny, 1).wait();
        for (int look = 0; look < 6000 && on_cores().jobs_completed < jobs; ++look) {
            std::this_thread::sleep_for(10ms);
        }
        EXPECT_EQ(on_cores().jobs_completed, jobs);
    }
}

/// The system test looks for this kernel in the daemon's map.
TEST_F(Watched, TakesAnyNameOfAKernel) {
    make_context().submit(cpu_kernel("odd\n\xff\"" + std::string(100, 'x'), [](Item) {}), 1);
    EXPECT_EQ(on_cores().jobs_completed, 1U);
}

} // namespace
} // namespace het::bpf
