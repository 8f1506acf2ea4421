// SPDX-License-Identifier: MIT
#pragma once

#include "policy/split.hpp"

#include <map>
#include <optional>
#include <vector>

namespace het::core::sched {

/// Whatever a MachineView chooses to tell its jobs apart.
using JobId = std::uintptr_t;

/// How splitting a kernel's jobs of one size has turned out.
struct SplitHistory {
    policy::History bias; ///< of true time over planned time, kept under the dummy size 1
    policy::ExplorationBudget exploration;
};

/// A job that is being run in slices. Discrete devices take work-groups from the front and the
/// host's cores from the back, so a job that is run again finds each part where it left it.
struct Split {
    /// The slices that one processor has.
    struct InFlight {
        std::size_t slices = 0;
        std::uint64_t groups = 0;
        Clock::time_point since; ///< when it began on the oldest
    };

    // The view reports these events.
    void slice_ended(std::size_t processor, policy::GroupRange part, Clock::time_point now) {
        InFlight &own = in_flight.at(processor);
        own = {own.slices - 1, own.groups - part.size(), now};
    }
    /// For a slice that has ended without a result.
    void run_again(policy::GroupRange part) {
        unassigned.push_back(part);
        history = nullptr;
    }
    [[nodiscard]] double fraction(std::uint64_t part) const {
        return static_cast<double>(part) / static_cast<double>(groups);
    }

    JobId job = 0;
    std::uint64_t groups = 0;
    std::vector<policy::GroupRange> unassigned{{0, groups}}; ///< that no processor has been given
    std::map<std::size_t, InFlight> in_flight; ///< by each processor that has had a slice
    bool on_one_device = false;
    bool uncredited = false;             ///< it was begun before its cost or all devices were known
    bool paused = false, failed = false; ///< the view sets them; no slice is handed out meanwhile
    /// While the job's cost is unknown: the work-groups of the latest slice that probes it.
    std::optional<std::uint64_t> probe;

    Clock::time_point began;
    Seconds planned{};
    SplitHistory *history = nullptr; ///< null if this run says nothing about the plan
};

} // namespace het::core::sched
