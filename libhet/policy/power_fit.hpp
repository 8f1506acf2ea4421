// SPDX-License-Identifier: MIT
// What a device draws at rest and with each kernel, from an energy counter that is too coarse to
// measure any one job.
#pragma once

#include "policy/energy.hpp"
#include "policy/profile.hpp"

#include <map>
#include <optional>
#include <span>

namespace het::core::policy {

/// Time at work, by a kernel's fingerprint or a kind of copy.
using BusyTimes = std::map<std::uint64_t, Seconds>;

/// What a device took, and what it did, between two readings of its counter.
struct Window {
    Joules joules;
    Seconds duration{};
    BusyTimes busy;
};

/// A fit rests on a device's latest windows, so that it follows a change of cooling or of limits.
/// Those without work are counted apart, so that a long run doesn't push them all out.
inline constexpr std::size_t working_windows_kept = 112;
inline constexpr std::size_t resting_windows_kept = 16;

/// Appends `window`, and drops the oldest of its sort if there are then too many.
void keep_window(std::vector<Window> &windows, Window window);

struct PowerFit {
    Watts idle;
    /// Above idle, for each kernel or kind of copy that has run for long enough to tell.
    std::map<std::uint64_t, Watts> added;
    Watts typical;                         ///< above idle: the mean of all kernels, by their time
    std::optional<double> joules_per_byte; ///< once there have been enough copies
};

/// Least squares, with no power below zero. Kernels that only ever ran together are taken to draw
/// alike. Nothing until the windows hold enough work, and enough rest to tell it from idle power.
/// `device` gives the speed of copies.
std::optional<PowerFit> fit_power(std::span<const Window> windows, const DeviceProfile &device);

/// `fallback`, with all that `fit` has measured in place of its figures.
EnergyModel model_of(const PowerFit &fit, const EnergyModel &fallback);

} // namespace het::core::policy
