// SPDX-License-Identifier: MIT
#pragma once

#include "device/board_follower.hpp"
#include "device/host_cores.hpp"
#include "device/profile_sync.hpp"

#include <atomic>
#include <functional>
#include <string>

namespace het::core {

/// Makes a change under the context's lock, and then lets the jobs that waited for setup go on.
using CommitSetup = std::function<void(const std::function<void()> &change)>;

/// Throws ESHUTDOWN once exit() has begun, which destroys the vendors' compilers, possibly before a
/// static destructor waits for a job.
void refuse_vendor_during_exit(std::string_view engine);

/// Adds the host's cores to the topology at once, and the other engines' devices when they are
/// first wanted. Their plug-ins are loaded in the background.
class Discovery {
public:
    Discovery(const RuntimeOptions &options, ContextLock &lock, Topology &topology,
              cpu::Pools &pools, EnergySources &energy, ProfileSync &profiles, BoardFollower &board,
              Warnings &warnings, CommitSetup commit);

    [[nodiscard]] bool done() const HET_LOCKED { return stage_ == Stage::done; }
    [[nodiscard]] bool begun() const HET_LOCKED { return stage_ != Stage::untouched; }
    /// Doing so again is harmless.
    void start() HET_LOCKED;
    /// Starts it, and waits until it is done.
    void finish(Locked &locked) HET_LOCKED;
    /// Waits until a discovery that is under way is done, and allows no other.
    void cancel() HET_UNLOCKED;

    /// It also does the setup of a backend that gets no thread of its own.
    WorkQueue thread;
    /// Once it is set, no further plug-in is loaded, and calibrations end without a warning.
    std::atomic<bool> closing{false};

private:
    void find_devices();
    std::string ask_engines(Devices &devices);

    const RuntimeOptions &options_;
    ContextLock &lock_;
    Topology &topology_ HET_GUARDED;
    cpu::Pools &pools_;
    EnergySources &energy_;
    ProfileSync &profiles_;
    BoardFollower &board_;
    Warnings &warnings_;
    CommitSetup commit_;
    Stage stage_ HET_GUARDED = Stage::untouched;
};

} // namespace het::core
