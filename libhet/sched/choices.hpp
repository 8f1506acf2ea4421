// SPDX-License-Identifier: MIT
#pragma once

#include "sched/loads.hpp"

#include <span>
#include <vector>

namespace het::core::sched {

/// The ways to run the job that is being decided, in the policy's terms. One object serves job
/// after job, so that deciding allocates nothing.
class Choices {
public:
    Choices(MachineView &view, const Loads &loads) : view_(view), loads_(loads) {}

    /// Makes it the job that the other calls are about. See MachineView::find_candidates().
    bool find(JobId id, std::span<const Seconds> held = {});
    /// Sets `options` for the whole job. `held` has the waiting work that is ahead of it on each
    /// processor.
    void price(Clock::time_point now, std::span<const Seconds> held = {}, bool in_full = false) {
        price({0, job.groups}, now, held, in_full);
    }
    /// Sets `options` and `slice_costs` for what is left of a split job.
    void price_rest(const Split &split, Clock::time_point now);
    /// After price(): sets `estimates`, and returns the index of the cheapest option. If it
    /// `may_split` and that may pay, each of `plans` becomes a further option, after the
    /// candidates'.
    std::size_t compare(const policy::Objective &objective, bool may_split);
    /// After compare(): tells the candidates that lost what they might have saved, and starts those
    /// that have earned it.
    void credit_losers(const policy::Objective &objective, std::size_t chosen);
    /// After pricing: the longest slice for the host's cores that lets a device join in time.
    [[nodiscard]] Seconds longest_host_slice() const;
    /// The horizon only matters to energy, so it is left out unless that counts or it is asked for.
    policy::Objective objective(Clock::time_point now, bool with_horizon = false);

    JobView job;
    std::vector<policy::Option> options;
    std::vector<policy::Estimate> estimates;
    std::vector<policy::SliceCost> slice_costs; ///< by candidate
    std::vector<policy::SplitPlan> plans;

private:
    void price(policy::GroupRange part, Clock::time_point now, std::span<const Seconds> held,
               bool in_full);
    void price_slices(double priced_fraction);
    std::size_t weigh(const policy::Objective &objective);

    MachineView &view_;
    const Loads &loads_;
};

} // namespace het::core::sched
