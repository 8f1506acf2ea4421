// SPDX-License-Identifier: MIT
#include "policy/power_split.hpp"

#include <vector>

namespace het::core::policy {
namespace {

/// Longer than a sample takes to arrive.
constexpr Seconds service_memory{8};

/// The step size starts high, so that the fit is close within a second, and falls to a value at
/// which it still follows a program that changes its work.
double step_size(unsigned samples) { return 0.1 + (0.7 / (1 + (samples / 25.0))); }

} // namespace

void ServiceHistory::extend(Clock::time_point now, double part) {
    if (points_.empty()) {
        points_.push_back({now, 0, 0});
        return;
    }
    const Point last = points_.back();
    if (points_.size() > 1 && last.part == part) {
        points_.pop_back();
    }
    points_.push_back({now, last.served + (Seconds(now - last.time).count() * part), part});
    while (points_.size() > 2 && now - points_[1].time > service_memory) {
        points_.pop_front();
    }
}

void ServiceHistory::rewind(Clock::time_point time) {
    Point last{time, served_at(time), 0};
    for (; !points_.empty() && points_.back().time >= time; points_.pop_back()) {
        last.part = points_.back().part;
    }
    points_.push_back(last);
}

double ServiceHistory::served_at(Clock::time_point time) const {
    const auto next = std::ranges::lower_bound(points_, time, {}, &Point::time);
    if (next == points_.end()) {
        return points_.empty() ? 0 : points_.back().served;
    }
    return next->served -
           (next == points_.begin() ? 0 : Seconds(next->time - time).count() * next->part);
}

double ServiceHistory::part(Clock::time_point end, Seconds window) const {
    const auto start = end - std::chrono::ceil<Clock::duration>(window);
    return std::clamp((served_at(end) - served_at(start)) / window.count(), 0.0, 1.0);
}

void PowerSplitter::split(const PowerSample &sample, std::span<PowerAccount *const> accounts) {
    constexpr Watts least{1e-3};
    std::vector<std::pair<PowerAccount *, double>> parts;
    double idle_part = 1;
    double squares = 0;
    Watts predicted;
    for (PowerAccount *account : accounts) {
        if (const double part = account->history.part(sample.end, sample.window); part > 1e-6) {
            parts.emplace_back(account, part);
            predicted += account->power.value_or(sample.power) * part;
            idle_part -= part;
            squares += part * part;
        }
    }
    idle_part = std::max(idle_part, 0.0);
    const Watts idle_power = idle_.value_or(sample.power);
    predicted += idle_power * idle_part;
    const Watts error = (sample.power - predicted) * (1 / (squares + (idle_part * idle_part)));

    // Noise that is common to all is divided in proportion, so the parts add up to the sample.
    const double scale = sample.power.value / std::max(predicted, least).value;
    for (const auto &[account, part] : parts) {
        const Watts power = account->power.value_or(sample.power);
        account->energy += (power * (part * scale)) * sample.period;
        account->power = std::max(power + (error * (part * step_size(account->samples))), least);
        account->samples += account->samples < UINT16_MAX ? 1 : 0;
    }
    idle_ = std::max(idle_power + (error * (idle_part * step_size(UINT16_MAX))), least);
}

} // namespace het::core::policy
