// SPDX-License-Identifier: MIT
// The BPF programs on libhet and the scheduler. They are loaded only in the test VM.
#include "bpf/probe.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <het/het.hpp>
#include <linux/perf_event.h>
#include <unistd.h>

#include <numeric>
#include <thread>

namespace het::bpf {
namespace {

using namespace std::chrono_literals;

class Watched : public testing::Test {
protected:
    Watched() {
        Dl_info library{};
        dladdr(reinterpret_cast<void *>(&het_version), &library);
        probe.attach_library(std::filesystem::canonical(library.dli_fname));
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

/// The guest has no hardware counters, so the kernel's own stand in for two of them.
TEST_F(Watched, GivesAProcessItsPartOfThePerfEvents) {
    probe.attach_cores({{{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
                         {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
                         {PERF_TYPE_SOFTWARE, UINT32_MAX}}});
    make_context().submit(cpu_kernel("tiny", [](Item) {}), 1);
    std::this_thread::sleep_for(10ms);
    const std::vector<char> memory(64U << 20U, 1);
    std::this_thread::sleep_for(10ms);

    const auto uses = probe.cpu_uses();
    ASSERT_EQ(uses.size(), 1U);
    const het_cpu_use &use = uses.at(getpid());
    EXPECT_STREQ(use.comm, "het-test-probe");
    EXPECT_GE(use.switches, 2U);
    EXPECT_GT(use.waiting_ns, 0U);
    EXPECT_GT(use.cycles, use.running_ns / 2);
    EXPECT_LT(use.cycles, use.running_ns * 2);
    EXPECT_GE(use.instructions, memory.size() >> 21U);
    EXPECT_EQ(use.stalled_cycles, 0U);
}

/// The system test looks for this kernel in the daemon's map.
TEST_F(Watched, TakesAnyNameOfAKernel) {
    make_context().submit(cpu_kernel("odd\n\xff\"" + std::string(100, 'x'), [](Item) {}), 1);
    EXPECT_EQ(on_cores().jobs_completed, 1U);
}

} // namespace
} // namespace het::bpf
