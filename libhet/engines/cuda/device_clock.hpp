// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/driver.hpp"

#include <mutex>

namespace het::core::cuda {

/// Tells the times of a device's events on the host's steady clock.
class DeviceClock {
public:
    /// When a timed event happened, or nothing if the device is too busy to be asked for the time.
    /// Any thread may call it.
    std::optional<Clock::time_point> time_of(CUevent event);

private:
    void renew_anchor();

    std::mutex mutex_; ///< protects all below
    Stream stream_;    ///< nothing else is on it, so its events happen at once
    Event anchor_, candidate_;
    std::optional<Clock::time_point> anchored_at_;
    Clock::time_point renew_at_;
};

} // namespace het::core::cuda
