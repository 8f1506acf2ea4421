// SPDX-License-Identifier: MIT
#pragma once

#include "sched/scheduler.hpp"

#include <gtest/gtest.h>

#include <deque>

namespace het::core::sched {

using namespace std::chrono_literals;
using Ids = std::vector<JobId>;

inline constexpr std::size_t cpu = 0, gpu = 1;

/// A CPU and a GPU that each run one launch after another, on a clock that only the test moves.
struct FakeMachine final : MachineView {
    struct Job {
        std::array<Seconds, 2> run{}; ///< by processor; 0: it can't run there
        std::uint64_t groups = 1;
        Seconds fetch{}; ///< to the GPU
        double rank = 0;
        Clock::time_point due = Clock::time_point::max();
        bool has_successors = false, unknown = false, repeats = false;
    };
    struct Launch {
        JobId job;
        Placement placement;
        policy::GroupRange part;
        Clock::time_point end;
    };

    JobId submit(const Job &job) {
        jobs.push_back(job);
        scheduler.on_ready(jobs.size() - 1, now);
        return jobs.size() - 1;
    }
    void progress() {
        scheduler.on_progress(now);
        scheduler.dispatch(now);
    }
    /// Moves the clock to the next end of a launch. The scheduler hears of it in progress().
    Launch end_next() {
        const auto next = std::ranges::min_element(running, {}, &Launch::end);
        const Launch ended = *next;
        running.erase(next);
        now = ended.end;
        loads[ended.placement.processor].remove(now, ended.placement.run);
        if (split != nullptr && split->job == ended.job) {
            split->slice_ended(ended.placement.processor, ended.part, now);
        }
        return ended;
    }
    void run_all() {
        for (scheduler.dispatch(now); !running.empty(); progress()) {
            end_next();
        }
    }
    [[nodiscard]] Priority priority(JobId id) const { return {jobs[id].due, jobs[id].rank, id}; }

    [[nodiscard]] std::size_t processors() const override { return 2; }
    Priority begin_waiting(JobId id, std::size_t /*others*/) override { return priority(id); }
    bool find_candidates(JobView &view, std::span<const Seconds> /*held*/) override {
        const Job &job = jobs[current = view.id];
        for (const std::size_t each : {cpu, gpu}) {
            if (job.run.at(each) > 0s && (each == cpu || !gpu_refuses)) {
                view.candidates.push_back(
                    {.processor = each,
                     .discrete = each == gpu,
                     .oversize = each == gpu && gpu_room < job.groups,
                     .timed = !job.unknown,
                     .starting = each == gpu && gpu_starting && gpu_start > 0s,
                     .rough_time = job.run.at(each),
                     .start_credit = &credit});
            }
        }
        view.groups = job.groups;
        view.may_split = job.groups > 1;
        view.has_successors = job.has_successors;
        view.more_candidates_possible = job.unknown;
        return !view.candidates.empty();
    }
    policy::Objective objective(JobId /*id*/) override { return {}; }
    void price(JobView &view, policy::GroupRange part, bool /*in_full*/,
               std::span<policy::Option> options) override {
        const Job &job = jobs[view.id];
        for (std::size_t index = 0; index < options.size(); ++index) {
            const std::size_t processor = view.candidates[index].processor;
            options[index].run = {job.run.at(processor), job.run.at(processor)};
            if (processor == gpu) {
                const Seconds fetch = job.fetch * part.size() / job.groups;
                options[index].fetch = {fetch, fetch};
                options[index].start = gpu_start;
            }
        }
    }
    SliceTimes slice_times(std::size_t candidate, const policy::Option &option) override {
        if (gpu_slowdown == 1) {
            return {option.run.time};
        }
        const bool learned = candidate == gpu && parts[gpu].size() > tuning::pipeline_depth;
        return {option.run.time * (learned ? gpu_slowdown : 1), 0, /*confidence=*/2};
    }
    void launch(JobId id, const Placement &placement) override {
        start({id, placement, {0, jobs[id].groups}});
    }
    void begin_split(Split &begun) override { split = &begun; }
    void launch_slice(Split &of, const Placement &placement, policy::GroupRange part) override {
        start({of.job, placement, part});
    }
    void end_split(Split &ended) override {
        split_failed = ended.failed;
        split = nullptr;
    }
    std::optional<Placement> repeat(JobId id) override {
        return jobs[id].repeats ? std::optional(Placement{.processor = gpu, .run = 7us})
                                : std::nullopt;
    }
    bool prepare(std::size_t candidate) override {
        const bool ready = gpu_start == 0s || (candidate == 0 && jobs[current].run[cpu] > 0s);
        gpu_starting = gpu_starting || !ready;
        return ready;
    }
    void postpone() override { postponed.push_back(current); }
    void discover_devices() override { discovering = true; }
    [[nodiscard]] bool is_exact() const override { return false; }
    bool cost_unknown() override { return jobs[current].unknown; }
    void credit_inputs(std::size_t /*candidate*/, Seconds lost) override { inputs_credit += lost; }
    SplitHistory *split_history(bool /*on_one_device*/) override { return &history; }
    std::uint64_t groups_that_fit(std::size_t /*candidate*/, policy::GroupRange part) override {
        gpu_refuses = gpu_room == 0;
        return std::min(part.size(), gpu_room);
    }

    void start(Launch launch) {
        const std::size_t processor = launch.placement.processor;
        const Job &job = jobs[launch.job];
        const Seconds time = job.run.at(processor) * launch.part.size() / job.groups *
                             (processor == gpu ? gpu_slowdown : 1);
        launch.end = ends.at(processor) =
            std::max(now, ends.at(processor)) + policy::Load::ticks(time);
        running.push_back(launch);
        order.at(processor).push_back(launch.job);
        parts.at(processor).push_back(launch.part);
    }

    // What the test sets.
    Seconds gpu_start{};
    double gpu_slowdown = 1;             ///< true over predicted time, which its first slices show
    std::uint64_t gpu_room = UINT64_MAX; ///< in work-groups

    // What the scheduler has done. The arrays are by processor.
    std::array<Ids, 2> order;
    std::array<std::vector<policy::GroupRange>, 2> parts;
    std::array<Clock::time_point, 2> ends;
    std::vector<Launch> running;
    Ids postponed;
    double credit = 0;
    Seconds inputs_credit{};
    Split *split = nullptr;
    SplitHistory history;
    bool gpu_starting = false, gpu_refuses = false, discovering = false, split_failed = false;

    std::deque<Job> jobs;
    JobId current = 0;
    Clock::time_point now;
    Loads loads;
    Scheduler scheduler{*this, loads};
};

} // namespace het::core::sched
