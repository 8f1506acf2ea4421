// SPDX-License-Identifier: MIT
// How one job is shared between devices. The plan is made again whenever a slice ends, and only the
// next slices are taken from it, so a wrong estimate is mended while the job runs.
#pragma once

#include "policy/cost.hpp"

#include <vector>

namespace het::core::policy {

/// What one device would make of a job. Fractions are of the whole job.
struct SliceCost {
    Seconds ready{}; ///< until it is started and has done what it holds
    Seconds fixed{}; ///< once: dispatch, and the inputs that all slices share
    /// For the whole job; a slice takes its fraction of each.
    Seconds run{}, fetch{}, write_back{};
    Joules joules;
    double least = 0;   ///< a smaller slice doesn't fill the device, and so is no quicker
    Seconds shortest{}; ///< a shorter slice is mostly overhead
    unsigned confidence = 0;

    /// For the whole job, with its three stages overlapping.
    [[nodiscard]] Seconds pace() const;
};

struct SplitPlan {
    std::vector<double> shares; ///< for each device; they add up to what is left of the job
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

/// Whether a device's copies would overlap its launches if its share were cut up.
bool gains_from_overlap(const SliceCost &cost, double share);

/// For a whole job: streaming it through one device, and sharing it, where each is of any use.
std::vector<SplitPlan> plans_for(const Objective &objective, std::span<const SliceCost> costs);

/// The fraction that the device at `index` should take now.
double next_slice(const SplitPlan &plan, std::span<const SliceCost> costs, std::size_t index);

/// Below this, a job isn't worth the overhead of slices.
inline constexpr Seconds worth_slicing{150e-6};

/// About what waking the host's cores and gathering them again adds to a slice.
inline constexpr Seconds host_slice_overhead{120e-6};

/// One in each of a discrete device's three lanes, and one to follow.
inline constexpr std::size_t pipeline_depth = 4;
inline constexpr Seconds shortest_discrete_slice{60e-6};

/// Slices must promise this much less time than one piece, which is surer.
inline constexpr double slicing_margin = 1.03;

} // namespace het::core::policy
