// SPDX-License-Identifier: MIT
#pragma once

#include "engine/run.hpp"

namespace het::sim {

/// A zone's temperature, and its governor. While the zone is past its limit, each poll disables
/// one more of its devices' fastest states. Half a degree below the limit, each poll restores one.
class Heat {
public:
    Heat(const model::Zone &zone, Watts idle, std::size_t most_levels)
        : zone_(zone), celsius_(zone.start), power_(idle), most_levels_(most_levels),
          record_{zone.start} {}

    /// From `now` on it draws `change` more.
    void draw(Seconds now, Watts change) {
        const double settled = zone_.ambient + (power_.value * zone_.kelvin_per_watt);
        celsius_ = settled + ((celsius_ - settled) * std::exp((since_ - now) / time_constant()));
        record_.peak = std::max(record_.peak, celsius_);
        record_.throttled += level_ != 0 ? now - since_ : Seconds{};
        since_ = now;
        power_ += change;
    }

    /// Returns whether the level has changed.
    bool poll(Seconds now) {
        constexpr double hysteresis = 0.5;
        draw(now, {});
        const std::size_t before = level_;
        if (celsius_ > zone_.limit && level_ < most_levels_) {
            ++level_;
        } else if (celsius_ < zone_.limit - hysteresis && level_ != 0) {
            --level_;
        }
        return level_ != before;
    }

    /// Polls become rarer in a very long run, so that their number grows only logarithmically.
    [[nodiscard]] Seconds next_poll(Seconds now) const {
        return now + std::max({time_constant() / 500, now / 20'000, Seconds(1e-4)});
    }

    [[nodiscard]] std::size_t level() const { return level_; }
    [[nodiscard]] const Run::Heat &record() const { return record_; }

private:
    [[nodiscard]] Seconds time_constant() const {
        return Seconds(zone_.kelvin_per_watt * zone_.joules_per_kelvin);
    }

    const model::Zone &zone_;
    double celsius_;
    Watts power_;
    Seconds since_{};
    std::size_t level_ = 0, most_levels_;
    Run::Heat record_;
};

} // namespace het::sim
