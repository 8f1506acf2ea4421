// SPDX-License-Identifier: MIT
#pragma once

#include "exec/tentative_launch.hpp"

#include <memory>
#include <span>

namespace het::core {

/// Turns a placement into commands: room on the device, a copy for each rectangle that it lacks,
/// and the launch. The caller holds the context's lock.
class Launcher {
public:
    /// What runs where.
    struct Target {
        KernelOnBackend *kernel = nullptr;
        Program *program = nullptr;
        Slice slice;
        std::span<const Arg> args;
        bool has_choice = false; ///< another device could run it
        bool quiet = false;      ///< its time would teach nothing new
        bool spares_a_core = false;
    };

    /// With `traced`, no launch is quiet.
    Launcher(const TentativeLaunch::Parts &parts, bool checks_all, bool traced)
        : parts_(parts), checks_all_(checks_all), traced_(traced) {}

    std::shared_ptr<Command> launch(Job &job, const sched::Placement &placement,
                                    const Target &target, Clock::time_point now);

private:
    void add_copies(Command &launch, Clock::time_point now);

    TentativeLaunch::Parts parts_;
    bool checks_all_, traced_;
};

} // namespace het::core
