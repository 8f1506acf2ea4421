// SPDX-License-Identifier: MIT
#include "base/numa.hpp"
#include "unit/energy/tree.hpp"

namespace het::test {
namespace {

namespace numa = core::numa;
using testing::ElementsAre;
using testing::IsEmpty;

/// Two sockets, a node without CPUs behind each, and a node with a CPU and no memory.
class NumaMap : public testing::Test {
protected:
    NumaMap() {
        put("online", "0-2,4,6");
        put("has_memory", "0-2,4");
        node(0, "0-1,4-5", "10 21 14 24 21");
        node(1, "2-3,6", "21 10 24 14 11");
        node(2, "", "14 24 10 26 24");
        node(4, "", "24 14 26 10 15");
        node(6, "7", "21 11 24 15 10");
    }

    template <class T> void put(const std::string &file, const T &value) const {
        tree.put("sys/devices/system/node/" + file, value);
    }
    void node(int number, const char *cpus, const char *distances) const {
        put("node" + std::to_string(number) + "/cpulist", cpus);
        put("node" + std::to_string(number) + "/distance", distances);
    }
    void hmat(int number, int nanoseconds, int megabytes_per_s) const {
        const auto folder = "node" + std::to_string(number) + "/access0/initiators/";
        put(folder + "read_latency", nanoseconds);
        put(folder + "read_bandwidth", megabytes_per_s);
    }
    void tier(int number, const char *nodes) const {
        tree.put("sys/devices/virtual/memory_tiering/memory_tier" + std::to_string(number) +
                     "/nodelist",
                 nodes);
    }
    [[nodiscard]] numa::Map read() const { return numa::Map(tree.path()); }

    Tree tree;
};

TEST_F(NumaMap, FindsTheNearestCpusAndMemory) {
    const auto map = read();
    EXPECT_THAT(std::vector(map.cpus_near(2).begin(), map.cpus_near(2).end()),
                ElementsAre(0, 1, 4, 5));
    EXPECT_EQ(map.cpus_near(6).front(), 7);
    EXPECT_TRUE(map.cpus_near(3).empty());
    EXPECT_TRUE(map.cpus_near(numa::anywhere).empty());
    EXPECT_THAT(map.fast(), ElementsAre(0, 1));
    EXPECT_THAT(map.fast(6), ElementsAre(1, 0));
    EXPECT_EQ(map.of_cpu(6), 1);
    EXPECT_EQ(map.of_cpu(8), numa::anywhere);
}

TEST_F(NumaMap, FindsADevicesNode) {
    tree.put("sys/bus/pci/devices/0000:3b:00.0/numa_node", 1);
    tree.put("sys/bus/pci/devices/0000:00:02.0/numa_node", -1);
    const auto map = read();
    EXPECT_EQ(map.of_pci("0000:3B:00.0"), 1);
    for (const char *address : {"0000:00:02.0", "0000:ff:00.0", ""}) {
        EXPECT_EQ(map.of_pci(address), numa::anywhere) << address;
    }
}

TEST_F(NumaMap, FindsAnAccelDevicesNodeThroughVirtio) {
    tree.put("sys/bus/pci/devices/0000:81:00.0/numa_node", 1);
    tree.put("sys/bus/pci/devices/0000:81:00.0/virtio3/status", 0);
    tree.put("sys/class/accel/accel0/dev", "261:0");
    create_directory_symlink("../../../bus/pci/devices/0000:81:00.0/virtio3",
                             tree.path() / "sys/class/accel/accel0/device");
    EXPECT_EQ(read().of_accel("accel0"), 1);
    EXPECT_EQ(read().of_accel("accel1"), numa::anywhere);
}

TEST_F(NumaMap, SharesThreadsOutAsTheCpusAre) {
    const auto nodes_of = [map = read()](const std::vector<unsigned> &cpus, unsigned threads) {
        std::vector<numa::Node> nodes;
        while (nodes.size() < threads) {
            nodes.push_back(map.share_out(cpus, nodes.size(), threads));
        }
        return nodes;
    };
    EXPECT_THAT(nodes_of({0, 1, 2, 3, 4, 5}, 6), ElementsAre(0, 0, 0, 0, 1, 1));
    EXPECT_THAT(nodes_of({0, 1, 2, 3, 4, 5}, 3), ElementsAre(0, 0, 1));
    EXPECT_THAT(nodes_of({0, 2}, 4), ElementsAre(0, 0, 1, 1));
    EXPECT_THAT(nodes_of({0, 2}, 1), ElementsAre(numa::anywhere));
    EXPECT_THAT(nodes_of({2, 3}, 2), testing::Each(numa::anywhere));
}

TEST_F(NumaMap, TakesNoNodeForSlowWithoutEvidence) {
    EXPECT_THAT(read().slow(), IsEmpty());
    tier(4, "0-2,4");
    EXPECT_THAT(read().slow(), IsEmpty());
}

TEST_F(NumaMap, FollowsTheKernelsTiers) {
    tier(4, "0-1");
    tier(22, "2,4");
    EXPECT_THAT(read().slow(0), ElementsAre(2, 4));
    EXPECT_THAT(read().slow(1), ElementsAre(4, 2));
    tier(22, "4");
    tier(1, "2");
    EXPECT_THAT(read().slow(0), ElementsAre(4));
}

TEST_F(NumaMap, TellsCxlFromHbmByHmat) {
    tier(4, "0-2,4");
    hmat(0, 100, 200'000);
    hmat(1, 100, 200'000);
    hmat(2, 130, 800'000);
    hmat(4, 250, 30'000);
    EXPECT_THAT(read().slow(), ElementsAre(4));
}

TEST_F(NumaMap, LeavesAnAcceleratorsMemoryAlone) {
    tier(4, "0-1");
    tier(22, "2,4");
    put("has_generic_initiator", "2");
    EXPECT_THAT(read().slow(), ElementsAre(4));
}

TEST_F(NumaMap, IsEmptyWithOneNodeOrNoSysfs) {
    put("online", "0");
    EXPECT_TRUE(read().empty());
    EXPECT_THAT(read().fast(), IsEmpty());
    EXPECT_TRUE(numa::Map(tree.path() / "missing").empty());
}

TEST_F(NumaMap, CountsTheFileCacheAsRoom) {
    put("node1/meminfo", "Node 1 MemTotal:  4096 kB\nNode 1 MemFree:  100 kB\n"
                         "Node 1 Active(anon):  900 kB\nNode 1 HugePages_Total:  0\n"
                         "Node 1 Active(file):  20 kB\nNode 1 Inactive(file):  3 kB");
    EXPECT_EQ(numa::room_on(1, tree.path()).total, 4096 * 1024);
    EXPECT_EQ(numa::room_on(1, tree.path()).available, 123 * 1024);
    EXPECT_EQ(numa::room_on(9, tree.path()).total, 0);
}

TEST(Numa, DoesNothingOnOneNode) {
    if (!numa::machine().empty()) {
        GTEST_SKIP() << "this machine has several NUMA nodes";
    }
    std::vector<std::byte> pages(1U << 20U);
    EXPECT_FALSE(numa::run_near(0));
    EXPECT_FALSE(numa::prefer(pages, 0));
    EXPECT_EQ(numa::move(pages, std::array{0}, 0), 0);
    EXPECT_EQ(numa::here(), numa::anywhere);
}

} // namespace
} // namespace het::test
