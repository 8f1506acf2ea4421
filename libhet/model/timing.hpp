// SPDX-License-Identifier: MIT
// How long some work takes on a modelled device that has the machine to itself.
#pragma once

#include "model/platform.hpp"

namespace het::core::model {

struct Work {
    std::string kernel;
    Precision precision = Precision::f32;
    bool counted = false; ///< whether `ops` and `bytes` describe it
    double ops = 0;
    double bytes = 0;              ///< of memory, read plus written
    double items = unlimited;      ///< that can run at once
    std::array<double, 3> shape{}; ///< m, n and k of a matrix product, or zeros
    bool wide = true;              ///< on a CPU it takes all cores, and not one
    std::uint64_t profile = 0;     ///< its key in Device::measured
    double size = 1;               ///< its place on those curves
    bool exact = true;             ///< if not, `ops` is only a lower bound
};

/// In the fastest state. Computing and the use of memory overlap.
struct Timing {
    Seconds compute{}, memory{}, overhead{};
    Watts added; ///< above idle

    /// At the part `clock` of the device's frequency.
    [[nodiscard]] Seconds total(double clock = 1) const {
        return overhead + std::max(compute / clock, memory);
    }
};

/// From the device's measurements of the kernel, or else from its model. Nothing if it can't run
/// it. With `sliced`, the time of the whole when it is done in slices.
std::optional<Timing> time_on(const Device &device, const Work &work, bool sliced = false);

/// For work that is known to take `time` there.
Timing stated_time(const Device &device, const Work &work, Seconds time);

} // namespace het::core::model
