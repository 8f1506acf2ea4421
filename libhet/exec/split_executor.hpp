// SPDX-License-Identifier: MIT
#pragma once

#include "device/pricing.hpp"
#include "exec/launcher.hpp"

#include <deque>
#include <list>
#include <memory>
#include <vector>

namespace het::core {

/// Carries out the slices that sched::Splitter hands out, and tells it how they end. A slice that
/// is taken back, or whose device is lost, is given back to be run again. Each backend reduces into
/// buffers of its own, which are folded at the end. The caller holds the context's lock.
class SplitExecutor {
public:
    SplitExecutor(Launcher &launcher, CommandBuilder &builder, const Pricing &pricing)
        : launcher_(launcher), builder_(builder), pricing_(pricing) {}

    void begin(Job &job, sched::Split &split);
    /// It fills in `target.args`. With `oversize`, the slice's outputs can't stay on the device.
    void launch(const sched::Split &split, const sched::Placement &placement,
                Launcher::Target target, policy::GroupRange part, bool oversize,
                Clock::time_point now);
    /// Reports the slices that have ended to their splits.
    void collect(Clock::time_point now);
    void end(const sched::Split &split, Clock::time_point now);

    /// See sched::MachineView::groups_that_fit().
    static std::uint64_t groups_that_fit(JobDetail &detail, const DeviceBackend &backend,
                                         policy::GroupRange part);

private:
    struct LaunchedSlice {
        policy::GroupRange part;
        std::shared_ptr<Command> launch;
        CommandList downloads;
        bool inputs_on_host = true; ///< so that it can be run again if its device is lost
        bool outputs_go_to_host = true;
        std::uint64_t spills = 0; ///< of its device when it was launched

        [[nodiscard]] bool over() const;
        [[nodiscard]] Failure error() const;
    };
    /// One backend's part in a job.
    struct Participant {
        DeviceBackend *backend;
        std::shared_ptr<ShortList<Arg>> args;
        std::deque<LaunchedSlice> in_flight;
        std::vector<LaunchedSlice> resident; ///< done, with outputs that only the device holds
    };
    struct Run {
        Job *job;
        sched::Split *split;
        std::deque<Participant> participants;
    };

    static Participant &participant(Run &run, DeviceBackend &backend);
    static void collect(Run &run, Participant &from, Clock::time_point now);
    static bool run_again(Run &run, const LaunchedSlice &slice);

    Launcher &launcher_;
    CommandBuilder &builder_;
    const Pricing &pricing_;
    std::list<Run> runs_;
};

} // namespace het::core
