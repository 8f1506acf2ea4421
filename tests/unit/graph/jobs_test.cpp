// SPDX-License-Identifier: MIT
// Jobs' states, ranks and failures, and what is kept or evicted for their sake.
#include "graph/job_graph.hpp"
#include "graph/template_cache.hpp"
#include "graph/upward_ranks.hpp"
#include "memory/eviction_policy.hpp"

#include <gtest/gtest.h>

#include <random>

namespace het::core {
namespace {

/// A graph whose jobs never run: the test places and finishes them.
struct Graph {
    ~Graph() {
        for (const JobRef &job : jobs) {
            if (!job->finished()) {
                finish(*job);
            }
        }
    }

    Job &submit(const Jobs &after = {}, JobDesc desc = {}) {
        desc.kernel = kernel;
        const auto templ = std::make_shared<LaunchTemplate>(desc);
        Job &job = *jobs.emplace_back(templ->make_job(values_of(desc.args)));
        graph.adopt(job);
        link(job, after, nullptr);
        if (job.blockers == 0) {
            graph.make_ready(job);
        }
        return job;
    }
    Jobs finish_ended() {
        ShortList<Job *> finished;
        Garbage garbage;
        graph.finish_ended(finished, garbage);
        for (Job *job : finished) {
            JobRef::adopt(job);
        }
        return {finished.begin(), finished.end()};
    }
    void finish(Job &job, const char *failure = nullptr) {
        if (failure != nullptr) {
            job.failure = to_failure({EIO, "{}", failure});
        }
        graph.mark_placed(job);
        finish_ended();
    }
    std::string take_failure() {
        const auto error = graph.failures.take();
        return error ? error->what() : "";
    }

    /// Each job follows up to three earlier ones, and the ready ones wait.
    void grow(std::size_t count, std::mt19937 &random) {
        while (count-- > 0) {
            Jobs after(jobs.empty() ? 0 : random() % 4);
            std::ranges::generate(after, [&] { return jobs[random() % jobs.size()].get(); });
            if (Job &job = submit(after); job.state == JobState::ready) {
                ranks.add(job);
            }
        }
    }
    static float own_time(const Job &job) { return static_cast<float>(1 + (job.serial % 7)); }
    /// Returns how many jobs were ranked.
    std::size_t rank(std::size_t steps = SIZE_MAX) {
        std::size_t count = 0;
        ranks.update(graph.submitted(), steps, [&](Job &job, float of_successors) {
            EXPECT_FALSE(job.finished());
            job.rank = of_successors + own_time(job);
            ++count;
        });
        return count;
    }
    /// By trying every path.
    static float longest_path(const Job &job) {
        float longest = 0;
        for (const Edge &edge : job.successors) {
            longest = std::max(longest, longest_path(edge.job()));
        }
        return longest + own_time(job);
    }
    [[nodiscard]] bool ranks_are_exact() const {
        return std::ranges::all_of(jobs, [](const JobRef &job) {
            return job->finished() || job->rank == longest_path(*job);
        });
    }

    std::shared_ptr<const Kernel> kernel = std::make_shared<Kernel>();
    std::vector<JobRef> jobs;
    JobGraph graph;
    UpwardRanks ranks;
};

TEST(JobGraph, AJobFinishesOncePlacedAndAfterItsCommandsAndPredecessors) {
    Graph own;
    Job &first = own.submit();
    Job &second = own.submit({&first});
    Job &third = own.submit({&second});
    EXPECT_EQ(own.graph.ready, Jobs{&first});
    EXPECT_EQ(second.state, JobState::blocked);

    first.unfinished = 1; // a slice, which ends before the next is given
    own.graph.count_down(first);
    EXPECT_EQ(own.finish_ended(), Jobs{});
    first.unfinished = 1;
    own.graph.mark_placed(first, /*release_now=*/true);
    EXPECT_EQ(first.state, JobState::released);
    EXPECT_EQ(second.state, JobState::ready);

    own.graph.mark_placed(second);
    EXPECT_EQ(own.finish_ended(), Jobs{});
    EXPECT_EQ(second.state, JobState::placed);
    EXPECT_EQ(third.state, JobState::blocked);

    own.graph.count_down(first);
    EXPECT_EQ(own.finish_ended(), (Jobs{&first, &second}));
    EXPECT_EQ(second.state, JobState::finished);
    EXPECT_EQ(own.graph.ready, (Jobs{&first, &second, &third}));
    EXPECT_EQ(own.kernel.use_count(), 2); // only the third still holds it
}

TEST(FailureLog, NamesEachFailureOnceButNoneThatIsSeenOrInternal) {
    Graph own;
    Job &cause = own.submit();
    Job &cancelled = own.submit({&cause});
    own.finish(cause, "a");
    own.finish(cancelled);
    EXPECT_EQ(error_of(cause).code(), EIO);
    EXPECT_EQ(error_of(cancelled).code(), ECANCELED);
    own.finish(own.submit(), "seen");
    own.jobs.back()->failure->seen = true;
    own.submit().internal = true;
    own.finish(*own.jobs.back(), "internal");
    for (int count = 0; count < 100; ++count) {
        own.finish(own.submit(), "b");
    }
    const std::string other = "\nAnother job failed too: b";
    EXPECT_EQ(own.take_failure(), "a" + other + other + other + "\nSo did 97 more.");
    EXPECT_EQ(own.take_failure(), "");
}

TEST(UpwardRanks, AreExactWhateverTheBudget) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        for (const std::size_t steps : {std::size_t{1}, SIZE_MAX}) {
            Graph own;
            std::mt19937 random(seed);
            own.grow(60, random);
            for (int call = 0; call < 2000; ++call) {
                ASSERT_LE(own.rank(steps), steps);
            }
            EXPECT_TRUE(own.ranks_are_exact()) << seed;
        }
    }
}

TEST(UpwardRanks, AreKeptUntilTheGraphHasGrownByAQuarter) {
    Graph own;
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
    own.grow(40, random);
    own.rank();
    while (own.jobs.size() < 50) {
        own.submit({own.jobs.back().get()});
        EXPECT_EQ(own.rank(), 0U);
    }
    own.submit({own.jobs.back().get()});
    EXPECT_EQ(own.rank(), 51U);
    EXPECT_TRUE(own.ranks_are_exact());
}

TEST(UpwardRanks, JobsMayFinishInTheMiddleOfASearch) {
    for (unsigned seed = 0; seed < 50; ++seed) {
        Graph own;
        std::mt19937 random(seed);
        own.grow(60, random);
        for (std::size_t index = 0; index < 30; ++index) {
            own.rank(random() % 4);
            own.graph.ready.clear();
            own.finish(*own.jobs[index]);
            std::ranges::for_each(own.graph.ready, [&](Job *job) { own.ranks.add(*job); });
        }
        own.rank();
        EXPECT_TRUE(own.ranks_are_exact()) << seed;
    }
}

TEST(TemplateCache, KeepsTheFirstOfAKeyAndPurgesOnlyIdleOnes) {
    TemplateCache cache;
    const auto add = [&](const std::string &key) {
        return &cache.add(key, std::make_shared<LaunchTemplate>(JobDesc()), {});
    };
    LaunchTemplate *const busy = add("busy");
    busy->jobs = 1;
    LaunchTemplate *const idle = add("idle");
    EXPECT_EQ(add("idle"), idle);
    EXPECT_EQ(cache.find("idle"), idle);
    for (int key = 0; key < 1024; ++key) {
        add(std::to_string(key));
    }
    EXPECT_EQ(cache.find("idle"), nullptr);
    EXPECT_EQ(cache.find("busy"), busy);
    EXPECT_NE(cache.find("1023"), nullptr);
}

/// Block n is row n of a buffer, and was last used at tick n.
class Eviction : public testing::Test {
protected:
    Eviction() {
        for (std::uint64_t row = 0; row < 4; ++row) {
            const Rect rect{row, 0, 1, 8};
            blocks.push_back(&kept.emplace_back(*buffer, mirror, rect, rect, false));
            blocks.back()->last_use = row;
        }
    }
    Job &reader_of(std::uint64_t row, std::optional<BackendId> planned = {}) {
        const Arg arg{
            .kind = HET_ARG_BUFFER, .use = HET_READ, .buffer = buffer, .view = {row, 0, 1, 8}};
        Job &job = own.submit({}, {.args = {arg}, .planned = planned});
        policy.expect(job);
        return job;
    }
    std::uint64_t victim(std::uint64_t tick = 9) { return policy.victim(blocks, tick)->rect.row; }

    std::shared_ptr<StoredBuffer> buffer =
        std::make_shared<StoredBuffer>(Shape{HET_U8, 1, 4, 8}, nullptr, false);
    Arena arena;
    Mirror mirror{arena, buffer->storage.host(), false, nullptr};
    std::deque<Block> kept;
    std::vector<Block *> blocks;
    Graph own;
    EvictionPolicy policy;
};

TEST_F(Eviction, TakesTheLeastRecentlyUsedOrAnIdleOneThatIsNearlyAsGood) {
    reader_of(0, /*planned=*/arena.backend + 1);
    EXPECT_EQ(victim(), 0U);
    EXPECT_EQ(victim(/*tick=*/0), 1U);
    blocks[0]->users = 1;
    EXPECT_EQ(victim(), 1U);
    blocks[1]->users = 1;
    EXPECT_EQ(victim(), 0U);
}

TEST_F(Eviction, TakesWhatPendingJobsNeedLast) {
    reader_of(3);
    Job &second = reader_of(0);
    reader_of(1);
    EXPECT_EQ(victim(), 2U);
    reader_of(2).rank = 1;
    EXPECT_EQ(victim(), 1U);
    own.finish(second);
    EXPECT_EQ(victim(), 0U);
}

} // namespace
} // namespace het::core
