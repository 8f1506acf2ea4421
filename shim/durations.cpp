// SPDX-License-Identifier: MIT
#include "durations.hpp"

#include <algorithm>
#include <utility>

namespace het::shim {
namespace {

using namespace std::chrono_literals;

// Timing a launch costs the program about 5 µs, so these keep the cost to a few tenths of a
// percent.
constexpr unsigned first_samples = 3;
constexpr auto token_period = 2ms; ///< for those first samples
constexpr int most_tokens = 2048;
constexpr auto between_samples = 12ms;        ///< of the clock, for whichever launch comes next
constexpr Seconds between_own_samples{20e-3}; ///< of a key's own predicted time

/// A program that never repeats a shape starts afresh at this many.
constexpr std::size_t most_entries = 1U << 16U;

} // namespace

void Durations::Entry::add(float seconds) {
    if (seconds < open_ended_below) {
        return;
    }
    learned = std::exchange(open_ended_below, 0) != 0 ? 0 : learned;
    samples.at(learned++ % samples.size()) = seconds;
    auto sorted = samples;
    const std::size_t count = std::min<std::size_t>(learned, samples.size());
    std::partial_sort(sorted.begin(), sorted.begin() + count, sorted.begin() + count);
    median = sorted.at((count - 1) / 2);
}

bool Durations::take_token(Clock::time_point now) {
    if (tokens_spent_until_ > now) {
        return false;
    }
    tokens_spent_until_ =
        std::max(tokens_spent_until_, now - (most_tokens * token_period)) + token_period;
    return true;
}

Durations::Prediction Durations::predict(LaunchKey key, Clock::time_point now) {
    if (entries_.size() >= most_entries) {
        entries_.clear();
    }
    Entry &entry = entries_[key.in_context];
    const Entry &known = entry.learned != 0 ? entry : entries_[key.own];
    Prediction result{.open_ended = known.open_ended_below != 0};
    if (known.learned != 0) {
        result.time = Seconds(known.median);
        entry.untimed += known.median;
    }
    result.to_time = now - last_timed_ >= between_samples ||
                     entry.untimed >= between_own_samples.count() ||
                     (entry.timed < first_samples && take_token(now));
    // While its first samples are on their way, a prediction can't tell when it ends.
    result.to_mark = result.to_time || result.open_ended || (!result.time && entry.timed != 0);
    if (result.to_time) {
        last_timed_ = now;
        entry.untimed = 0;
        entry.timed = std::min(entry.timed + 1, first_samples);
    }
    return result;
}

void Durations::learn(LaunchKey key, Seconds time) {
    entries_[key.own].add(static_cast<float>(time.count()));
    if (key.in_context != key.own) {
        entries_[key.in_context].add(static_cast<float>(time.count()));
    }
}

void Durations::set_open_ended(LaunchKey key, Seconds longest) {
    for (const std::uint64_t each : {key.own, key.in_context}) {
        entries_[each] = {.open_ended_below = static_cast<float>(longest.count()),
                          .learned = 1,
                          .timed = first_samples};
    }
}

} // namespace het::shim
