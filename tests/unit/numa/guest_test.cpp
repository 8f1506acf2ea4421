// SPDX-License-Identifier: MIT
// For the guest of `tools/vm/run --numa`, with the kernel's own NUMA balancing off. It asks that
// kernel where pages and threads are.
#include "base/numa.hpp"
#include "base/sysfs.hpp"

#include <gmock/gmock.h>
#include <het/het.hpp>
#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

#include <set>
#include <thread>

namespace het {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr int device_node = 1;
constexpr int slow_node = 2;
constexpr std::size_t mib = 1U << 20U;
constexpr std::size_t count = 4 * mib / sizeof(float);

/// Of the pages that have been touched. It is no use of the buffer.
std::set<int> nodes_of(const Buffer<float> &buffer) {
    auto *const data = static_cast<std::byte *>(het_buffer_data(buffer.get()));
    std::vector<void *> pages;
    for (std::size_t at = 0; at < buffer.size() * sizeof(float); at += numa_pagesize()) {
        pages.push_back(data + at);
    }
    std::vector<int> found(pages.size());
    EXPECT_EQ(numa_move_pages(0, pages.size(), pages.data(), nullptr, found.data(), 0), 0);
    std::erase_if(found, [](int node) { return node < 0; });
    return {found.begin(), found.end()};
}

/// Waits for the pages to get there. The limit only ends a test that has failed.
std::set<int> nodes_once_on(int node, const Buffer<float> &buffer) {
    for (int look = 0; look < 1200 && nodes_of(buffer) != std::set{node}; ++look) {
        std::this_thread::sleep_for(50ms);
    }
    return nodes_of(buffer);
}

bool all_are(float value, const Buffer<float> &buffer) {
    return std::ranges::all_of(buffer.read(), [value](float each) { return each == value; });
}

/// The affinity mask of each thread of that name.
std::vector<std::string> masks_of(const std::string &name) {
    std::vector<std::string> masks;
    for (const auto &task : core::entries_of("/proc/self/task")) {
        std::ifstream status(task / "status");
        std::string word;
        while (status >> word && word != "Cpus_allowed_list:") {
        }
        if (core::read_value<std::string>(task / "comm") == name && status >> word) {
            masks.push_back(word);
        }
    }
    return masks;
}

/// A thread binds itself when it first runs, which may be after the jobs are done.
template <class Matcher> void expect_masks(const std::string &name, const Matcher &matcher) {
    for (int look = 0; look < 1200 && !testing::Value(masks_of(name), matcher); ++look) {
        std::this_thread::sleep_for(50ms);
    }
    EXPECT_THAT(masks_of(name), matcher) << name;
}

void run_on(std::initializer_list<int> cpus) {
    cpu_set_t mask{};
    for (const int cpu : cpus) {
        CPU_SET(cpu, &mask);
    }
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
}

/// Takes the memory of a node, until well under a tenth of it is free or holds files.
std::vector<std::shared_ptr<void>> fill_node(int node) {
    EXPECT_TRUE(std::ofstream("/proc/sys/vm/drop_caches") << 1 << std::flush);
    std::vector<std::shared_ptr<void>> taken;
    const std::uint64_t total = core::numa::room_on(node).total;
    constexpr std::size_t step = 2 * mib;
    numa_set_bind_policy(0); // near the watermarks, a strict one would end the process
    while (core::numa::room_on(node).available > total / 13 && taken.size() * step < total) {
        void *const data = numa_alloc_onnode(step, node);
        EXPECT_EQ(madvise(data, step, MADV_POPULATE_WRITE), 0);
        taken.emplace_back(data, [](void *start) { numa_free(start, step); });
    }
    return taken;
}

class Guest : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(numa_max_node(), slow_node) << "run this under tools/vm/run --numa";
        run_on({0, 1, 2, 3});
    }
    void TearDown() override { set_mempolicy(MPOL_DEFAULT, nullptr, 0); }

    /// The device has room for two buffers of `count` elements.
    void start() {
        auto desc = detail::sized<het_context_desc>();
        desc.engines = "cpu,accel";
        desc.device_memory_bytes = 9 * mib;
        context = Context(desc);
    }
    /// Written on node 0.
    Buffer<float> filled(float value, std::uint32_t flags = 0) {
        Buffer<float> buffer(context, 1, count, flags);
        const auto values = buffer.write();
        std::jthread([&] {
            run_on({0});
            std::ranges::fill(values, value);
        }).join();
        return buffer;
    }
    /// A job with a deadline isn't cut into slices, which would send their results home early.
    void add_on(const char *device, const View<float> &x, const View<float> &y) {
        axpy<float>(context, 1, x, y, {.device = context.device(device), .deadline_s = 600}).wait();
    }
    /// Pushes all else off the device.
    void evict() { add_on("accel0", Buffer<float>(context, count), Buffer<float>(context, count)); }

    Context context{nullptr};
};

TEST_F(Guest, WorkersAreSpreadAndLanesAreNearTheirDevice) {
    start();
    add_on("cpu0", filled(1), filled(2));
    add_on("accel0", filled(1), filled(2));
    EXPECT_EQ(context.device("accel0").info().numa_node, device_node);
    expect_masks("het-cpu", UnorderedElementsAre("0-1", "0-1", "2-3", "2-3"));
    expect_masks("het-queue", ElementsAre("2-3", "2-3", "2-3"));
    EXPECT_THAT(masks_of("numa_guest_test"), ElementsAre("0-3"));
}

TEST_F(Guest, ThreadsStayWithinTheAffinityMask) {
    run_on({1, 3});
    start();
    add_on("cpu0", filled(1), filled(2));
    add_on("accel0", filled(1), filled(2));
    expect_masks("het-cpu", UnorderedElementsAre("1", "3"));
    expect_masks("het-queue", Each("3"));

    run_on({0, 1});
    start();
    add_on("accel0", filled(1), filled(2));
    expect_masks("het-queue", ElementsAre("0-1", "0-1", "0-1"));
}

TEST_F(Guest, AResultIsFirstTouchedNearItsDevice) {
    // No thread runs on the device's node, so only a policy can put the pages there.
    run_on({0, 1});
    start();
    const auto x = filled(3);
    const Buffer<float> y(context, count);
    add_on("accel0", x, y);
    EXPECT_TRUE(all_are(3, y));
    EXPECT_THAT(nodes_of(y), ElementsAre(device_node));
    EXPECT_THAT(nodes_of(x), ElementsAre(0));
}

TEST_F(Guest, EvictedDataGoesToTheSlowTierUntilTheCpuUsesIt) {
    start();
    const auto x = filled(3);
    const Buffer<float> y(context, count);
    add_on("accel0", x, y);
    evict();
    EXPECT_THAT(nodes_of(y), ElementsAre(slow_node));
    EXPECT_THAT(nodes_once_on(slow_node, x), ElementsAre(slow_node));

    EXPECT_TRUE(all_are(3, y));
    EXPECT_THAT(nodes_once_on(device_node, y), ElementsAre(device_node));
    EXPECT_THAT(nodes_of(x), ElementsAre(slow_node));
    add_on("cpu0", x, y);
    EXPECT_THAT(nodes_once_on(device_node, x), ElementsAre(device_node));
    EXPECT_TRUE(all_are(6, y));
}

TEST_F(Guest, WrappedAndPinnedBuffersStay) {
    run_on({0, 1});
    start();
    std::vector<float> values(count, 1);
    const Buffer wrapped(context, values);
    const auto pinned = filled(2, HET_BUFFER_PINNED);
    const auto witness = filled(4);
    add_on("accel0", pinned, wrapped);
    add_on("accel0", witness, pinned);
    evict();
    EXPECT_THAT(nodes_once_on(slow_node, witness), ElementsAre(slow_node));
    EXPECT_THAT(nodes_of(wrapped), ElementsAre(0));
    EXPECT_THAT(nodes_of(pinned), ElementsAre(0));
    EXPECT_TRUE(all_are(3, wrapped));
    EXPECT_TRUE(all_are(6, pinned));
}

TEST_F(Guest, AColdBufferLeavesAShortNodeAndComesBackForATinyJob) {
    run_on({0, 1});
    start();
    const auto peek = kernel("peek", [](Item /*item*/, In<float> x) { EXPECT_EQ(x[0], 5); });
    const auto cold = filled(5);
    const auto busy = filled(6);
    // A job that is running keeps its buffer in use, however old its start.
    std::atomic<bool> done{false};
    const auto hold = kernel("hold", [&done](Item /*item*/, In<float> /*x*/) { done.wait(false); });
    context.submit(peek, 1, cold).wait();
    const Event holding = context.submit(hold, 1, busy);
    const auto later = filled(7);

    auto others = fill_node(0);
    EXPECT_THAT(nodes_once_on(slow_node, cold), ElementsAre(slow_node));
    EXPECT_THAT(nodes_once_on(slow_node, later), ElementsAre(slow_node));
    EXPECT_THAT(nodes_of(busy), ElementsAre(0));
    others.clear();
    done = true;
    done.notify_all();
    holding.wait();

    context.submit(peek, 1, cold).wait();
    EXPECT_THAT(nodes_once_on(0, cold), ElementsAre(0));
    EXPECT_TRUE(all_are(5, cold));
}

TEST_F(Guest, ABufferMovesWithoutItsNeighbours) {
    run_on({0, 1});
    start();
    // Side by side, these would share huge pages.
    std::vector<Buffer<float>> small;
    while (small.size() < 24) {
        small.emplace_back(context, count / 12);
    }
    for (auto &buffer : small) {
        std::ranges::fill(buffer.write(), 1);
    }
    add_on("accel0", small[11], small[12]);
    add_on("accel0", Buffer<float>(context, 9 * count / 8), Buffer<float>(context, 9 * count / 8));
    EXPECT_THAT(nodes_once_on(slow_node, small[11]), ElementsAre(slow_node));
    EXPECT_THAT(nodes_once_on(slow_node, small[12]), ElementsAre(slow_node));
    EXPECT_THAT(nodes_of(small[10]), ElementsAre(0));
    EXPECT_THAT(nodes_of(small[13]), ElementsAre(0));
}

TEST_F(Guest, AMemoryPolicyHasTheLastWord) {
    const unsigned long node_0 = 1;
    ASSERT_EQ(set_mempolicy(MPOL_BIND, &node_0, 64), 0); // as numactl --membind=0 does
    start();
    const Buffer<float> y(context, count);
    add_on("accel0", filled(3), y);
    evict();
    EXPECT_THAT(nodes_of(y), ElementsAre(0));
    EXPECT_THAT(masks_of("het-tiers"), IsEmpty());
}

TEST_F(Guest, ACpusetHasTheLastWord) {
    const std::filesystem::path root = "/sys/fs/cgroup";
    ASSERT_TRUE(std::ofstream(root / "cgroup.subtree_control") << "+cpuset" << std::flush);
    const auto allow = [&](const char *nodes) {
        ASSERT_TRUE(std::ofstream(root / "command/cpuset.mems") << nodes << std::flush);
    };
    allow("0");
    start();
    const Buffer<float> y(context, count);
    add_on("accel0", filled(3), y);
    evict();
    EXPECT_THAT(nodes_of(y), ElementsAre(0));
    EXPECT_THAT(masks_of("het-tiers"), IsEmpty());
    allow("0-2");
}

} // namespace
} // namespace het
