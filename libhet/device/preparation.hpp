// SPDX-License-Identifier: MIT
#pragma once

#include "device/pricing.hpp"

namespace het::core {

/// What the scheduler may ask to have done in the background. Asking twice is harmless.
class Preparation {
public:
    [[nodiscard]] virtual bool discovered() const = 0;
    virtual void discover() = 0;
    /// Opens the backend too.
    virtual void build(const Candidate &candidate, const JobDesc &task) = 0;
    virtual void measure(DeviceBackend &backend) = 0;
    virtual void join_daemon() = 0;

    /// Asks for all that `candidate` lacks, and returns whether it lacks nothing. Only a job with a
    /// choice of devices needs their profiles.
    bool prepare(const Candidate &candidate, const JobDesc &task, bool has_choice) {
        build(candidate, task);
        if (has_choice) {
            measure(candidate.backend());
        }
        return candidate.build->program &&
               (!has_choice || candidate.backend().measuring == Stage::over);
    }

    /// The program to run `slice` with. Where the job leaves the group size open, this sets the one
    /// that the device does best with, if it has been compiled.
    Program *program_for(const Candidate &candidate, const JobDesc &task, Slice &slice) {
        // The CPU's code takes no notice of a group that the kernel can't see.
        if (!task.open_group || candidate.backend().info().engine == "cpu") {
            return candidate.build->program.get();
        }
        JobDesc regrouped{.kernel = task.kernel, .slice = slice};
        regrouped.slice.group = candidate.kernel->group_for(task, slice);
        Build &other = candidate.kernel->builds[regrouped.slice.group];
        build({candidate.kernel, &other}, regrouped);
        if (!other.program) {
            return candidate.build->program.get();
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
