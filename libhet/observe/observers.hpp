// SPDX-License-Identifier: MIT
#pragma once

#include "device/options.hpp"
#include "observe/trace/trace.hpp"
#include "observe/usage_counters.hpp"
#include "observe/workload_writer.hpp"

#include <memory>
#include <span>

namespace het::core {

/// Passes a context's events on to its trace, its recorded workload and the work monitor.
class Observers final : public Observer {
public:
    /// Creates the files that `options` asks for, and throws if it can't.
    Observers(const RuntimeOptions &options, ContextLock &lock);

    void on_submitted(Job &job, std::span<Job *const> after,
                      std::span<const std::uint64_t> earlier) HET_LOCKED override;
    void on_ready(Job &job) override;
    void on_completion(const Completion &completion) HET_LOCKED override;
    /// Once all jobs are done: writes the files, and leaves out whatever comes later.
    void close() HET_UNLOCKED;

private:
    ContextLock &lock_;
    std::unique_ptr<Trace> trace_ HET_GUARDED;
    std::unique_ptr<WorkloadWriter> workload_ HET_GUARDED;
    UsageCounters counters_{lock_};
};

} // namespace het::core
