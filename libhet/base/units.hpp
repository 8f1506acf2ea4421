// SPDX-License-Identifier: MIT
#pragma once

#include <het/het.h>

#include <algorithm>
#include <chrono>
#include <compare>

namespace het::core {

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;

/// std::max() for inner loops: GCC compares durations with branches, and plain numbers without.
constexpr Seconds longer(Seconds a, Seconds b) { return Seconds(std::max(a.count(), b.count())); }

/// A number that adds to and compares with its own unit only.
template <class Unit> struct Quantity {
    double value = 0;

    friend auto operator<=>(Quantity, Quantity) = default;
    friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
    friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
    friend constexpr Quantity operator*(Quantity a, double factor) { return {a.value * factor}; }
    constexpr Quantity &operator+=(Quantity other) { return *this = *this + other; }
};

using Joules = Quantity<struct JoulesUnit>;
using Watts = Quantity<struct WattsUnit>;

constexpr Joules operator*(Watts power, Seconds time) { return {power.value * time.count()}; }

/// One reading of a device's power.
struct PowerSample {
    Clock::time_point end;
    Seconds window; ///< before `end`, over which it is the mean
    Seconds period; ///< since the previous sample
    Watts power;
};

using Origin = het_origin;

} // namespace het::core
