// SPDX-License-Identifier: MIT
#pragma once

#include "policy/energy.hpp"

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace het::core::board {

/// What het-schedd says of one device.
struct DeviceEntry {
    std::optional<policy::EnergyModel> energy;
};

/// One consistent reading of the board. As constructed, it is a program's private board.
struct Snapshot {
    policy::Weights weights;
    std::optional<Watts> machine_idle;
    std::map<std::string, DeviceEntry, std::less<>> devices; ///< by name, in lower case
};

/// Follows the daemon's board. One thread uses it at a time.
class Reader {
public:
    Reader();
    Reader(const Reader &) = delete;
    Reader &operator=(const Reader &) = delete;
    ~Reader();

    /// Returns whether snapshot() has changed. It makes no system call while the board is live, and
    /// looks for one a few times a second otherwise. A missing, stale or damaged board gives the
    /// private one.
    bool refresh(Clock::time_point now);

    [[nodiscard]] const Snapshot &snapshot() const { return snapshot_; }

private:
    struct Mapping;
    std::unique_ptr<Mapping> mapping_;
    Snapshot snapshot_;
};

} // namespace het::core::board
