// SPDX-License-Identifier: MIT
#pragma once

#include "device/profile_sync.hpp"
#include "exec/batch_queue.hpp"
#include "exec/command_builder.hpp"
#include "exec/job_events.hpp"
#include "memory/eviction_policy.hpp"

#include <span>

namespace het::core {

/// Enters new jobs in the graph, and tells the parts that look ahead at them.
class JobIntake {
public:
    struct Parts {
        Owner &owner;
        const RuntimeOptions &options;
        JobGraph &jobs;
        KernelCatalog &catalog;
        ProfileSync &profiles;
        BatchQueue &batches;
        CommandBuilder &builder;
        EvictionPolicy &eviction;
        JobEvents &events;
        Observer &observer;
    };

    explicit JobIntake(const Parts &parts) : parts_(parts) {}

    /// Whether a kernel can run on several devices. If not, a profile is of no use.
    [[nodiscard]] bool has_choice(const Kernel *kernel) const {
        return kernel != nullptr && (!kernel->cpu_only() || parts_.options.clusters.size() > 1);
    }
    /// Links the job behind `after`, and behind those that its arguments conflict with.
    void enter(Job &job, std::span<Job *const> after) HET_LOCKED;
    /// Has others run one by one in a ready job's place. It keeps that place in the graph, so they
    /// need only follow one another.
    void replace(Job &job, std::span<const JobDesc> substitutes) HET_LOCKED;

private:
    void adopt(Job &job) HET_LOCKED;

    Parts parts_;
};

} // namespace het::core
