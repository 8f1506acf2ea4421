// SPDX-License-Identifier: MIT
#include "engines/cpu/cores.hpp"
#include "engines/cpu/layout.hpp"
#include "engines/cpu/pools.hpp"
#include "tree.hpp"

#include <latch>

namespace het::core::cpu {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

const std::vector<unsigned> all{0, 1, 2, 3, 4, 5, 6, 7};

class EightCores : public testing::Test {
protected:
    void kind(const char *cpus, std::vector<std::pair<std::string, std::string>> facts) {
        const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> set(
            hwloc_bitmap_alloc(), hwloc_bitmap_free);
        hwloc_bitmap_list_sscanf(set.get(), cpus);
        std::vector<hwloc_info_s> infos(facts.size());
        std::ranges::transform(facts, infos.begin(), [](auto &fact) {
            return hwloc_info_s{fact.first.data(), fact.second.data()};
        });
        ASSERT_EQ(
            hwloc_cpukinds_register(layout.get(), set.get(), -1, infos.size(), infos.data(), 0), 0);
    }

    Layout layout = load_layout("package:2 [numa] l3:1(size=8388608) l2:4(size=524288) "
                                "l1d:1(size=32768) core:1 pu:1");
};

TEST_F(EightCores, WithoutKindsAreOneCluster) {
    EXPECT_THAT(clusters_in(layout, all), ElementsAre(FieldsAre(all, 8, 1024)));
}

TEST_F(EightCores, BigAndLittleAreTwoWithinTheMask) {
    kind("0-3", {{"LinuxCapacity", "380"}, {"FrequencyMaxMHz", "2000"}});
    kind("4-7", {{"LinuxCapacity", "1024"}, {"FrequencyMaxMHz", "2000"}});
    EXPECT_THAT(
        clusters_in(layout, std::array{1U, 2U, 7U}),
        ElementsAre(FieldsAre(ElementsAre(7), 1, 1024), FieldsAre(ElementsAre(1, 2), 2, 380)));
    EXPECT_THAT(clusters_in(layout, std::array{0U}),
                ElementsAre(FieldsAre(ElementsAre(0), 1, 380)));
}

TEST_F(EightCores, FavouredCoresStayWithTheirTypeAndOtherTypesDoNot) {
    kind("0-1",
         {{"CoreType", "IntelCore"}, {"FrequencyMaxMHz", "4900"}, {"LinuxCapacity", "1024"}});
    kind("2-3",
         {{"CoreType", "IntelCore"}, {"FrequencyMaxMHz", "5120"}, {"LinuxCapacity", "1024"}});
    kind("4-7",
         {{"CoreType", "IntelAtom"}, {"FrequencyMaxMHz", "4500"}, {"LinuxCapacity", "1024"}});
    const auto clusters = clusters_in(layout, all);
    EXPECT_THAT(clusters, ElementsAre(FieldsAre(ElementsAre(0, 1, 2, 3), 4, 1024),
                                      FieldsAre(ElementsAre(4, 5, 6, 7), 4, 900)));

    const auto threads = [](unsigned count) { return testing::Field(&Cluster::threads, count); };
    EXPECT_THAT(share_threads(clusters, 3), ElementsAre(threads(3)));
    EXPECT_THAT(share_threads(clusters, 5), ElementsAre(threads(4), threads(1)));
    EXPECT_THAT(share_threads(clusters, 11), ElementsAre(threads(7), threads(4)));
}

TEST_F(EightCores, HaveCachesAndANodeUnlessTheySpanTwo) {
    EXPECT_THAT(surroundings_in(layout, std::array{5U, 6U}),
                FieldsAre(ElementsAre(32768, 524288, 8388608), 1));
    EXPECT_EQ(surroundings_in(layout, all).numa_node, -1);
}

TEST(Cores, MayBeUnlikeOnlyIfSysfsHintsAtIt) {
    const test::Tree tree;
    EXPECT_FALSE(may_be_heterogeneous(all, tree.path()));
    for (const unsigned cpu : all) {
        tree.put("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/cpu_capacity",
                 cpu == 5 ? 1024 : 380);
    }
    EXPECT_TRUE(may_be_heterogeneous(all, tree.path()));
    EXPECT_FALSE(may_be_heterogeneous(std::array{0U, 7U}, tree.path()));
    tree.put("sys/devices/cpu_atom/cpus", "4-7");
    EXPECT_TRUE(may_be_heterogeneous(std::array{0U, 7U}, tree.path()));
}

TEST(Pools, ATaskThatRunsAloneParksThemAll) {
    constexpr int tasks = 200;
    std::atomic<int> running{0};
    std::atomic<int> disturbed{0};
    std::latch done(tasks);
    const std::vector clusters(2, Cluster{allowed_cpus(), 2});
    Pools pools(clusters);
    const auto occupy = [&] {
        const int others = running++;
        std::this_thread::sleep_for(std::chrono::microseconds(100));
        return others + --running;
    };
    for (int task = 0; task < tasks; ++task) {
        pools[task % 2].push([&, task] {
            if (task % 5 == 0) {
                pools.alone([&] { disturbed += occupy(); });
            } else {
                occupy();
            }
            done.count_down();
        });
    }
    done.wait();
    EXPECT_EQ(disturbed, 0);
}

} // namespace
} // namespace het::core::cpu
