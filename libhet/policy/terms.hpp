// SPDX-License-Identifier: MIT
// The terms on which a program shares devices, and what it can expect of one.
#pragma once

#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace het::core::policy {

/// A lower value has the higher priority.
enum class Class : std::uint8_t { realtime, interactive, batch };

inline constexpr std::array<std::string_view, 3> class_names{"realtime", "interactive", "batch"};

constexpr std::size_t rank_of(Class of) { return static_cast<std::size_t>(of); }
constexpr std::string_view name_of(Class of) { return class_names.at(rank_of(of)); }

struct Terms {
    static constexpr unsigned max_weight = 10'000;

    Class priority = Class::interactive;
    unsigned weight = 100; ///< from 1 to max_weight

    friend bool operator==(const Terms &, const Terms &) = default;
};

/// How much other programs will delay this one's work on a device.
struct Outlook {
    Seconds ahead{};    ///< the backlog of higher classes
    Seconds beside{};   ///< the backlog of its own class
    double rivalry = 0; ///< the weight of those in its class that have work, over its own
    double stretch = 0; ///< seconds lost for each of work, to higher classes to come and to pacing
    double foreign = 0; ///< the part of the device that programs without het take

    /// The delay that they add to `work`, which needs the part `occupancy` of the device.
    [[nodiscard]] Seconds delay(Seconds work, double occupancy = 1) const {
        const double crowding = std::max(occupancy + foreign - 1, 0.0) / std::max(occupancy, 1e-3);
        return ahead + std::min(beside, work * rivalry) + (work * (stretch + crowding));
    }
};

} // namespace het::core::policy
