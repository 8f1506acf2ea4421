// SPDX-License-Identifier: MIT
// What is expected of a device before a kernel has a history on it.
#pragma once

#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace het::core::policy {

struct Work {
    double flops = 0;
    double bytes = 0; ///< read plus written
    double items = 0; ///< that can run at once

    /// One number that grows with the job, to file its time under.
    [[nodiscard]] double size() const { return std::max(flops + (8 * bytes), 1.0); }
};

/// A first guess at time as a function of size.
struct Prior {
    Seconds floor{};
    double seconds_per_size = 0;
    /// Whether the slope comes from a known amount of work, or is only a lower bound.
    bool trusted = false;

    [[nodiscard]] Seconds at(double size) const { return floor + Seconds(size * seconds_per_size); }
};

enum class Direction : std::uint8_t { upload, download };

/// Each direction, from pageable and from pinned memory.
inline constexpr std::size_t link_kinds = 4;

constexpr std::size_t link_kind(Direction direction, bool pinned) {
    return (direction == Direction::download ? 2 : 0) + (pinned ? 1 : 0);
}

struct DeviceProfile {
    double flops = 1e11; ///< float32, a second
    double bytes_per_s = 2e10;
    double lanes = 1;       ///< work-items that it takes to fill the device
    Seconds start{};        ///< to open it
    Seconds dispatch{1e-5}; ///< a round trip, less the command's own time
    Seconds least_run{};    ///< of a launch that does next to nothing
    std::array<double, link_kinds> link_bytes_per_s{8e9, 2e10, 8e9, 2e10};
    Origin origin = HET_MODELLED;

    [[nodiscard]] double usable_flops(const Work &work) const {
        return flops * std::clamp(work.items / lanes, 1 / lanes, 1.0);
    }
    /// The roofline.
    [[nodiscard]] Prior run_prior(const Work &work, bool trusted) const {
        const double seconds = std::max(work.flops / usable_flops(work), work.bytes / bytes_per_s);
        return {least_run, seconds / work.size(), trusted};
    }
    [[nodiscard]] Prior link_prior(std::size_t kind) const {
        return {least_run, 1 / link_bytes_per_s.at(kind), true};
    }
};

} // namespace het::core::policy
