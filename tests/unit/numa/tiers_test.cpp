// SPDX-License-Identifier: MIT
#include "memory/tiers/balancer.hpp"
#include "memory/tiers/tiers.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <array>

namespace het::core::tiers {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr std::size_t step = Balancer::step;
constexpr Node slow_node = 2;

/// Two fast nodes and a slow one, of 100 steps each. A page is a step.
class ModelNodes final : public Nodes {
public:
    std::vector<Node> fast(Node node) const override {
        return node == 1 ? std::vector{1, 0} : std::vector{0, 1};
    }
    std::vector<Node> slow(Node /*node*/) const override { return {slow_node}; }
    numa::Room room_on(Node node) const override {
        const std::scoped_lock lock(mutex_);
        const auto own = std::ranges::count(pages_, node, &Pages::value_type::second);
        return {100 * step, (100 - others.at(node) - own) * step};
    }
    void prefer(std::span<std::byte> range, Node node) override {
        const std::scoped_lock lock(mutex_);
        preferred_[range.data()] = node;
    }
    std::uint64_t move(std::span<std::byte> range, std::span<const Node> from, Node to) override {
        const std::scoped_lock lock(mutex_);
        ++calls;
        const auto page = pages_.find(range.data());
        if (page == pages_.end() || std::ranges::count(from, page->second) == 0) {
            return 0;
        }
        page->second = to;
        return step;
    }

    /// Untouched pages come from the preferred node, or else from `local`.
    void touch(const HostPages &buffer, Node local) {
        const std::scoped_lock lock(mutex_);
        const Node node =
            preferred_.try_emplace(buffer.range().data(), numa::anywhere).first->second;
        for (std::size_t at = 0; at < buffer.range().size(); at += step) {
            pages_.try_emplace(&buffer.range()[at], node != numa::anywhere ? node : local);
        }
    }
    std::vector<Node> where(const std::shared_ptr<HostPages> &buffer) const {
        const std::scoped_lock lock(mutex_);
        std::vector<Node> nodes;
        for (std::size_t at = 0; at < buffer->range().size(); at += step) {
            nodes.push_back(pages_.at(&buffer->range()[at]));
        }
        return nodes;
    }

    std::array<long, 3> others{}; ///< the steps that other programs have taken
    std::size_t calls = 0;

private:
    using Pages = std::map<const std::byte *, Node>;
    mutable std::mutex mutex_;
    Pages pages_, preferred_;
};

/// Addresses only.
std::shared_ptr<std::byte> reserve(std::size_t bytes) {
    return {static_cast<std::byte *>(
                mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
            [bytes](std::byte *data) { munmap(data, bytes); }};
}

class Tiering : public testing::Test {
protected:
    std::shared_ptr<HostPages> untouched(std::size_t steps) {
        const auto mapping = reserve(steps * step);
        auto pages =
            std::make_shared<HostPages>(nodes, mapping, std::span(mapping.get(), steps * step), 0);
        balancer.watch(pages);
        return pages;
    }
    std::shared_ptr<HostPages> written(std::size_t steps, Node node = 0) {
        auto pages = untouched(steps);
        pages->note_cpu_use();
        nodes.touch(*pages, node);
        balancer.run_round();
        return pages;
    }
    void wait(const std::function<void()> &each_round = [] {}) {
        for (int round = 0; round <= Balancer::cold_after; ++round) {
            each_round();
            balancer.run_round();
        }
    }

    ModelNodes nodes;
    Balancer balancer{nodes};
};

TEST_F(Tiering, TheFirstDeviceDecidesWherePagesAreTouched) {
    const auto buffer = untouched(2);
    for (const Node node : {numa::anywhere, 1, 0}) {
        buffer->used_by_device(node);
    }
    nodes.touch(*buffer, 0);
    EXPECT_THAT(nodes.where(buffer), Each(1));
}

TEST_F(Tiering, AnEvictionLandsInTheSlowTierAndComesBackNearItsDevice) {
    const auto buffer = untouched(2);
    buffer->used_by_device(1);
    buffer->note_eviction();
    buffer->before_download(true);
    nodes.touch(*buffer, 0);
    wait([&] { buffer->note_upload(); });
    EXPECT_THAT(nodes.where(buffer), Each(slow_node));
    buffer->note_cpu_use();
    wait();
    EXPECT_THAT(nodes.where(buffer), Each(1));
}

TEST_F(Tiering, AnEvictionWaitsUntilTheCpuIsDone) {
    const auto buffer = written(2);
    wait([&] {
        buffer->note_cpu_use();
        buffer->note_eviction();
    });
    EXPECT_THAT(nodes.where(buffer), Each(0));
    wait();
    EXPECT_THAT(nodes.where(buffer), Each(slow_node));
}

TEST_F(Tiering, TheCpusUseOutdatesAnEviction) {
    const auto buffer = written(2);
    buffer->note_eviction();
    buffer->note_cpu_use();
    wait();
    EXPECT_EQ(nodes.calls, 0);
}

TEST_F(Tiering, TheColdestGoFirstAndOnlyAsFarAsNeeded) {
    const auto elsewhere = written(4, 1);
    const auto oldest = written(4);
    const auto older = written(4);
    const auto old = written(4);
    wait();
    EXPECT_EQ(nodes.calls, 0);
    nodes.others[0] = 79;
    wait();
    EXPECT_THAT(nodes.where(elsewhere), Each(1));
    EXPECT_THAT(nodes.where(oldest), Each(slow_node));
    EXPECT_THAT(nodes.where(older), ElementsAre(slow_node, slow_node, 0, 0));
    EXPECT_THAT(nodes.where(old), Each(0));
}

TEST_F(Tiering, WhatIsInUseStaysHoweverShortMemoryIs) {
    const auto by_jobs = written(1);
    const auto by_one_long_job = written(1);
    const auto by_a_device = written(1);
    nodes.others[0] = 97;
    by_one_long_job->begin_cpu_job();
    wait([&] {
        by_jobs->note_cpu_use();
        by_a_device->note_upload();
    });
    for (const auto &buffer : {by_jobs, by_one_long_job, by_a_device}) {
        EXPECT_THAT(nodes.where(buffer), Each(0));
    }
    by_one_long_job->end_cpu_job();
    wait();
    EXPECT_THAT(nodes.where(by_one_long_job), Each(slow_node));
}

TEST_F(Tiering, AColdBufferMakesWayForOneThatOverflowed) {
    const auto cold = written(20);
    wait();
    nodes.others = {80, 90, 0};
    const auto hot = written(8, slow_node);
    wait([&] { hot->note_cpu_use(); });
    EXPECT_THAT(nodes.where(hot), Each(0));
    EXPECT_GE(std::ranges::count(nodes.where(cold), slow_node), 18);
}

TEST_F(Tiering, AFullSlowTierTakesNothing) {
    const auto buffer = written(2);
    nodes.others = {98, 0, 90};
    buffer->note_eviction();
    wait();
    EXPECT_THAT(nodes.where(buffer), Each(0));
}

TEST_F(Tiering, ALastingShortageIsNotSearchedEachRound) {
    const auto cold = written(4, 1);
    const auto hot = written(4, 1);
    nodes.others[0] = 100;
    wait([&] { hot->note_cpu_use(); });
    nodes.calls = 0;
    wait([&] { hot->note_cpu_use(); });
    EXPECT_EQ(nodes.calls, 0);
}

TEST_F(Tiering, ForgetsABufferThatIsGone) {
    written(1);
    balancer.run_round();
    EXPECT_TRUE(balancer.idle());
}

TEST_F(Tiering, TheThreadMovesAllButPinnedBuffers) {
    Tiers tiers(nodes, std::chrono::milliseconds(1));
    const auto evicted = [&](bool movable) {
        const auto mapping = reserve(step);
        auto pages = tiers.adopt(mapping, {mapping.get(), step}, movable);
        pages->note_eviction();
        if (!movable) {
            pages->before_download(true);
        }
        nodes.touch(*pages, 0);
        return pages;
    };
    const auto pinned = evicted(false);
    const auto buffer = evicted(true);
    const auto await = [&](bool slow) {
        while ((nodes.where(buffer).front() == slow_node) != slow) {
            slow ? buffer->note_eviction() : buffer->note_cpu_use();
            std::this_thread::yield();
        }
    };
    await(true);
    await(false);
    EXPECT_THAT(nodes.where(pinned), Each(0));
}

} // namespace
} // namespace het::core::tiers
