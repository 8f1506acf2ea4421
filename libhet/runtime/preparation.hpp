// SPDX-License-Identifier: MIT
#pragma once

#include "runtime/offers.hpp"

namespace het::core {

/// What the scheduler may ask to have done in the background. Asking twice is harmless.
class Preparation {
public:
    [[nodiscard]] virtual bool discovered() const = 0;
    virtual void discover() = 0;
    /// Opens the route too.
    virtual void build(const Offer &offer, const Task &task) = 0;
    virtual void measure(Route &route) = 0;
    virtual void join_daemon() = 0;

    /// Asks for all that `offer` lacks, and returns whether it lacks nothing. Only a job with a
    /// choice of devices needs their profiles.
    bool prepare(const Offer &offer, const Task &task, bool has_choice) {
        build(offer, task);
        if (has_choice) {
            measure(offer.route());
        }
        return offer.build->program && (!has_choice || offer.route().measuring == Stage::over);
    }

    /// The program to run `slice` with. Where the job leaves the group size open, this sets the one
    /// that the device does best with, if it has been compiled.
    Program *program_for(const Offer &offer, const Task &task, Slice &slice) {
        // The CPU's code takes no notice of a group that the kernel can't see.
        if (!task.open_group || offer.route().info().engine == "cpu") {
            return offer.build->program.get();
        }
        Task regrouped{.kernel = task.kernel, .slice = slice};
        regrouped.slice.group = offer.kernel->group_for(task, slice);
        Build &other = offer.kernel->builds[regrouped.slice.group];
        build({offer.kernel, &other}, regrouped);
        if (!other.program) {
            return offer.build->program.get();
        }
        slice = regrouped.slice;
        return other.program.get();
    }

protected:
    ~Preparation() = default;
};

/// Loading the vendors' libraries takes longer than this, so less work can't gain from them.
inline constexpr Seconds worth_discovery{0.02};

} // namespace het::core
