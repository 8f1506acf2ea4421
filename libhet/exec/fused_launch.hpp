// SPDX-License-Identifier: MIT
#pragma once

#include "exec/command.hpp"

namespace het::core {

/// Launches fused jobs, as one of the device's own graphs where it has those.
class FusedLaunch final : public FusedJobs {
public:
    struct Member {
        const JobDesc *desc;
        Program *program;
    };

    /// A job that does all of `members`, and touches what they do.
    static JobDesc fuse(std::span<const Member> members);

    [[nodiscard]] std::vector<JobDesc> members(std::span<const Arg> args) const override;

    [[nodiscard]] bool needs_own_thread() const { return needs_own_thread_; }

    /// On the device's queue of launches, for a launch of that job that has been bound. `keep` is
    /// set to what must live until it has finished.
    std::shared_ptr<Fence> issue(DiscreteDevice &device, const Command &launch,
                                 std::shared_ptr<void> &keep);

private:
    /// A member without its buffers, which a replay may swap.
    struct Step {
        JobDesc desc;
        Program *program;
        std::vector<std::size_t> sources; ///< by argument: one of the fused job's with its buffer
    };
    /// The steps, bound to one set of blocks.
    struct Capture {
        std::vector<std::uint64_t> block_ids;
        std::vector<std::vector<Binding>> bindings;
        std::vector<Call> calls;
        std::unique_ptr<Program> program; ///< null if the device couldn't make one
    };

    std::shared_ptr<Capture> capture_for(DiscreteDevice &device, const Command &launch);

    std::vector<Step> steps_;
    bool needs_own_thread_ = false;
    std::size_t buffers_ = 0;                        ///< the fused job's first arguments
    std::vector<std::shared_ptr<Capture>> captures_; ///< the latest first
};

} // namespace het::core
