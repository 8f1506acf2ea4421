// SPDX-License-Identifier: MIT
// How one job is shared between devices. The plan is made again whenever a slice ends, and only the
// next slices are taken from it, so a wrong estimate is mended while the job runs.
#pragma once

#include "policy/cost.hpp"
#include "policy/tuning.hpp"

#include <vector>

namespace het::core::policy {

/// What one device would make of a job. Fractions are of the whole job.
struct SliceCost {
    Seconds ready{}; ///< until it is started and has done what it holds
    Seconds fixed{}; ///< once: dispatch, and the inputs that all slices share
    /// For the whole job; a slice takes its fraction of each.
    Seconds run{}, fetch{}, write_back{};
    Joules joules;
    double min_fraction = 0; ///< a smaller slice doesn't fill the device, and so is no quicker
    Seconds shortest{};      ///< a shorter slice is mostly overhead
    unsigned confidence = 0;
    Seconds overhead = tuning::discrete_slice_overhead; ///< of each further slice that overlaps

    /// For the whole job, with its three stages overlapping.
    [[nodiscard]] Seconds pace() const;
};

struct SplitPlan {
    std::vector<double> shares; ///< for each SliceCost; they add up to what is left of the job
    Seconds finish{};
    Joules joules;
    double cost = 0;
    unsigned devices = 0;
};

/// Shares out the fraction `rest` so that all devices finish together. One that would add next to
/// nothing, or cost more energy than it saves time, gets none.
SplitPlan share_out(const Objective &objective, std::span<const SliceCost> costs, double rest);

/// The same for the best device alone, whose copies then overlap its launches.
SplitPlan give_to_one(const Objective &objective, std::span<const SliceCost> costs, double rest);

/// For a whole job: streaming it through one device, and sharing it, where each is of any use.
std::vector<SplitPlan> plans_for(const Objective &objective, std::span<const SliceCost> costs);

/// The fraction that the device at `index` should take now.
double next_slice(const SplitPlan &plan, std::span<const SliceCost> costs, std::size_t index);

/// Work-groups along the dimension in which a job is split.
struct GroupRange {
    std::uint64_t first = 0, last = 0;

    [[nodiscard]] std::uint64_t size() const { return last - first; }
};

enum class End : std::uint8_t { front, back };

/// Every slice is sized here. It removes about `wanted` work-groups from one end of `rest`, which
/// isn't empty. It cuts at a multiple of `grain` and leaves no less than half of one, unless that
/// would take more than `most` from the front.
GroupRange take_slice(GroupRange &rest, double wanted, std::uint64_t grain, End end = End::front,
                      std::uint64_t most = UINT64_MAX);

} // namespace het::core::policy
