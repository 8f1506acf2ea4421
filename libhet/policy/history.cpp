// SPDX-License-Identifier: MIT
#include "policy/history.hpp"

#include <cmath>
#include <ranges>
#include <span>

namespace het::core::policy {
namespace {

using SizeClass = History::SizeClass;

/// How much faster than its median a size class may yet turn out, by its confidence. First runs
/// meet cold caches, unmapped pages and idle clocks.
constexpr std::array<double, History::full_confidence + 1> doubts{0.5, 0.35, 0.2, 0.1, 0};

/// Below this, time that the prior doesn't explain is overhead and not work.
constexpr Seconds overhead{20e-6};

Seconds time_of(const SizeClass &point) { return Seconds(point.rate * point.size); }

/// The power of size that time grows with between two points.
double exponent(const SizeClass &low, const SizeClass &high) {
    return std::log(time_of(high) / time_of(low)) / std::log(high.size / low.size);
}

} // namespace

void SizeClass::add(double sample) {
    constexpr double agreement = 1.3;
    if (count != 0) {
        const bool agrees = sample < rate * agreement && sample > rate / agreement;
        confidence = agrees ? std::min(confidence + 1, full_confidence) : confidence / 2;
    }
    std::ranges::rotate(rates, rates.end() - 1);
    rates[0] = sample;
    count = std::min(++seen, kept);
    auto sorted = rates;
    const auto samples = std::span(sorted).first(count);
    const auto middle = samples.begin() + static_cast<std::ptrdiff_t>((count - 1) / 2);
    std::ranges::nth_element(samples, middle);
    rate = *middle;
    changed = true;
}

int History::class_of(double size) { return static_cast<int>(std::lround(4 * std::log2(size))); }

void History::observe(double size, Seconds time) {
    SizeClass &point = classes_[class_of(size)];
    point.size = size;
    point.add(std::max(time.count(), 1e-9) / size);
}

Seconds History::beyond(double size, const Prior &prior) const {
    const SizeClass &last = classes_.rbegin()->second;
    const Seconds excess = time_of(last) - prior.at(last.size);
    if (excess < Seconds{}) {
        return prior.at(size) * (time_of(last) / prior.at(last.size));
    }
    if (excess < overhead || (prior.trusted && time_of(last) < 50 * overhead)) {
        return prior.at(size) + excess;
    }
    double power = 1;
    for (const SizeClass &lower : classes_ | std::views::reverse | std::views::values) {
        if (!prior.trusted && lower.size * 1.9 <= last.size) {
            power = std::clamp(exponent(lower, last), 1.0, 3.0);
            break;
        }
    }
    return prior.at(size) + (excess * std::pow(size / last.size, power));
}

Prediction History::predict(double size, const Prior &prior) const {
    const Seconds guess = prior.at(size);
    if (classes_.empty()) {
        return {guess, guess * (1 - doubts[0]), HET_MODELLED};
    }
    const int index = class_of(size);
    const auto above = classes_.lower_bound(index);
    if (above != classes_.end() && above->first == index) {
        const Seconds time(above->second.rate * size);
        // Samples that still disagree after many runs are noise, and more runs would teach nothing.
        const double fading = std::min(64 / static_cast<double>(above->second.seen), 1.0);
        return {time, time * (1 - (doubts.at(above->second.confidence) * fading)), HET_MEASURED};
    }
    Seconds time;
    if (above == classes_.end()) {
        time = beyond(size, prior);
    } else if (above == classes_.begin()) {
        const SizeClass &first = above->second;
        const Seconds floor = std::min(prior.floor, time_of(first));
        time = floor + ((time_of(first) - floor) * (size / first.size));
    } else {
        const SizeClass &low = std::prev(above)->second;
        time = time_of(low) * std::pow(size / low.size, exponent(low, above->second));
    }
    return {time, time * (1 - doubts[0]), HET_MODELLED};
}

unsigned History::confidence(double size) const {
    const auto found = classes_.find(class_of(size));
    return found != classes_.end() ? found->second.confidence : 0;
}

std::size_t History::samples(double size) const {
    const auto found = classes_.find(class_of(size));
    return found != classes_.end() ? found->second.count : 0;
}

double History::distance(double size) const {
    const int index = class_of(size);
    const auto above = classes_.lower_bound(index);
    const double up = above != classes_.end() ? above->first - index : HUGE_VAL;
    const double down = above != classes_.begin() ? index - std::prev(above)->first : HUGE_VAL;
    return std::min(up, down) / 4;
}

void History::inherit(const History &older) {
    classes_.insert(older.classes_.begin(), older.classes_.end());
}

void History::settle() {
    for (SizeClass &point : classes_ | std::views::values) {
        point.changed = false;
    }
}

} // namespace het::core::policy
