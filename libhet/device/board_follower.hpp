// SPDX-License-Identifier: MIT
#pragma once

#include "device/topology.hpp"
#include "sharing/lease_client.hpp"
#include "sharing/reader.hpp"

#include <vector>

namespace het::core {

/// Keeps the topology up to date with het-schedd's board, and joins the daemon once there is one.
class BoardFollower {
public:
    BoardFollower(ContextLock &lock, Topology &topology, LeaseClient &leases)
        : lock_(lock), topology_(topology), leases_(leases) {}

    /// Reads a board that is open already. Returns true if it is time to look() for one.
    [[nodiscard]] bool follow(Clock::time_point now) HET_LOCKED;
    /// Opens the board, if a daemon has written one.
    void look() HET_UNLOCKED;
    /// Calls follow(), and look() if that is due.
    void refresh() HET_UNLOCKED;
    /// For backends that are new since the board last changed.
    void apply() HET_LOCKED;
    [[nodiscard]] policy::Weights weights() const HET_LOCKED { return reader_.snapshot().weights; }

private:
    ContextLock &lock_;
    Topology &topology_ HET_GUARDED;
    LeaseClient &leases_;
    board::Reader reader_; ///< only its look() is called without the lock
};

/// What het-schedd is told of the processors.
std::vector<LeaseClient::Processor> describe_processors(Topology &topology);

} // namespace het::core
