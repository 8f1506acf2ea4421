// SPDX-License-Identifier: MIT
#pragma once

#include "device/calibrator.hpp"
#include "exec/pipeliner.hpp"
#include "exec/split_executor.hpp"
#include "graph/upward_ranks.hpp"
#include "sched/scheduler.hpp"

#include <optional>
#include <span>
#include <vector>

namespace het::core {

inline sched::JobId id_of(const Job &job) { return reinterpret_cast<sched::JobId>(&job); }

/// Shows the scheduler a context's jobs and devices, and turns its placements into commands. The
/// caller holds the context's lock, and sets `now` before it calls the scheduler.
class ContextView final : public sched::MachineView {
public:
    struct Parts {
        Topology &topology;
        const sched::Loads &loads;
        JobGraph &jobs;
        BoardFollower &board;
        Discovery &discovery;
        DeviceSetup &setup;
        Calibrator &calibrator;
        Pricing &pricing;
        CommandBuilder &builder;
        Launcher &launcher;
        SplitExecutor &splits;
        Pipeliner &pipeliner;
    };

    /// Without `weights`, it uses het-schedd's.
    ContextView(const Parts &parts, std::optional<policy::Weights> weights)
        : finder(parts.topology), parts_(parts), weights_(weights) {}

    [[nodiscard]] std::size_t processors() const override {
        return parts_.topology.processors().size();
    }
    sched::Priority begin_waiting(sched::JobId id, std::size_t others) override;
    /// A job that isn't `ready`, as when it is being explained, is never sealed or postponed.
    bool find_candidates(sched::JobView &view, std::span<const Seconds> held) HET_LOCKED override;
    policy::Objective objective(sched::JobId id) HET_LOCKED override;
    void price(sched::JobView &view, policy::GroupRange part, bool in_full,
               std::span<policy::Option> options) HET_LOCKED override;
    sched::SliceTimes slice_times(std::size_t candidate, const policy::Option &option) override;
    void launch(sched::JobId id, const sched::Placement &placement) HET_LOCKED override;
    void begin_split(sched::Split &split) override { parts_.splits.begin(*job_, split); }
    void launch_slice(sched::Split &split, const sched::Placement &placement,
                      policy::GroupRange part) HET_LOCKED override;
    void end_split(sched::Split &split) override { parts_.splits.end(split, now); }
    std::optional<sched::Placement> repeat(sched::JobId id) override;
    bool prepare(std::size_t candidate) HET_LOCKED override {
        return parts_.setup.prepare(finder.candidates[candidate], *job_->detail);
    }
    void run_in_stages(std::size_t candidate) HET_LOCKED override;
    void prepare_stages(std::size_t candidate) HET_LOCKED override {
        parts_.pipeliner.prepare(*job_, finder.candidates[candidate].backend());
    }
    void postpone() override { postponed_.push_back(job_); }
    void discover_devices() HET_LOCKED override { parts_.discovery.start(); }
    Seconds take_work_before_discovery() HET_LOCKED override {
        return parts_.discovery.done() ? std::exchange(work_before_discovery_, {}) : Seconds{};
    }
    [[nodiscard]] bool is_exact() const override { return false; }
    bool cost_unknown() override;
    void credit_inputs(std::size_t candidate, Seconds lost) override {
        parts_.pricing.credit_inputs(*job_->detail, finder.candidates[candidate].backend(), lost);
    }
    sched::SplitHistory *split_history(bool on_one_device) override;
    std::uint64_t groups_that_fit(std::size_t candidate, policy::GroupRange part) override {
        return SplitExecutor::groups_that_fit(*job_->detail, finder.candidates[candidate].backend(),
                                              part);
    }

    /// Makes the postponed jobs ready again.
    void resume();
    /// Takes the next steps in ranking the jobs that wait.
    void update_ranks(sched::Scheduler &scheduler);

    Clock::time_point now;
    CandidateFinder finder; ///< holds the latest job's candidates
    /// Jobs, and those to run in their place: a built-in's stages, or the members of a fused job
    /// that its device can't take.
    std::vector<std::pair<Job *, std::vector<JobDesc>>> to_replace;

private:
    bool waits_for_discovery() HET_LOCKED;
    [[nodiscard]] bool may_find_candidates(const Job &job) const HET_LOCKED;
    void count_work(const Job &job, Seconds run) HET_LOCKED;
    void describe(sched::JobView &view) const HET_LOCKED;
    void remember(const Launcher::Target &target, const policy::Option &option);

    Parts parts_;
    std::optional<policy::Weights> weights_;
    Job *job_ = nullptr;
    std::vector<policy::Outlook> outlooks_; ///< by candidate
    UpwardRanks ranks_;
    Jobs postponed_;
    Seconds work_before_discovery_{};
};

} // namespace het::core
