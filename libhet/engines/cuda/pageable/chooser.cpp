// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/chooser.hpp"

#include <algorithm>

namespace het::core::cuda {
namespace {

/// The first staged copy also starts the copiers and touches the ring.
constexpr std::uint64_t first_staged_copies = 2;
constexpr std::uint64_t least_copies_between_trials = 16;
constexpr double trial_budget = 0.01;
/// Noise only ever adds time, so one fast copy is believed at once and slow ones bit by bit.
constexpr double most_growth = 1.25;

Way other_than(Way way) { return way == Way::staging ? Way::registration : Way::staging; }

} // namespace

Way Chooser::faster() const {
    const Record &registered = of(Way::registration);
    return registered.copies > 0 && registered.per_byte < of(Way::staging).per_byte
               ? Way::registration
               : Way::staging;
}

Way Chooser::choose(std::size_t bytes) const {
    if (of(Way::staging).copies < first_staged_copies) {
        return Way::staging;
    }
    if (of(Way::registration).copies == 0) {
        return Way::registration;
    }
    const Way best = faster();
    const Seconds loss =
        (of(other_than(best)).per_byte - of(best).per_byte) * static_cast<double>(bytes);
    const bool trial = copies_since_trial_ >= least_copies_between_trials &&
                       loss <= trial_budget * time_since_trial_;
    return trial ? other_than(best) : best;
}

void Chooser::observe(Way way, std::size_t bytes, Seconds time) {
    const bool trial = way != faster();
    const Seconds sample = time / static_cast<double>(bytes);
    Record &record = records_.at(static_cast<std::size_t>(way));
    record.per_byte =
        trial || record.copies == 0 ? sample : std::min(sample, record.per_byte * most_growth);
    ++record.copies;
    const bool stays_ahead = !trial && way == faster();
    time_since_trial_ = stays_ahead ? time_since_trial_ + time : Seconds::zero();
    copies_since_trial_ = stays_ahead ? copies_since_trial_ + 1 : 0;
}

} // namespace het::core::cuda
