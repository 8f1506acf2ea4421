// SPDX-License-Identifier: MIT
#pragma once

#include "sched/choices.hpp"

#include <list>

namespace het::core::sched {

/// Runs jobs in slices. Whenever a slice has ended, it plans what is left of the job anew, as
/// policy/split.hpp describes, and hands out only the next slices of that plan.
class Splitter {
public:
    Splitter(MachineView &view, Loads &loads, Choices &choices)
        : view_(view), loads_(loads), choices_(choices) {}

    void begin(Split split, Clock::time_point now);
    /// For when slices may have ended, or devices have become ready.
    void advance(Clock::time_point now) {
        splits_.remove_if([&](Split &split) { return advance(split, now); });
    }
    [[nodiscard]] bool idle() const { return splits_.empty(); }

private:
    enum class Step : std::uint8_t { handed_out, nothing_to_do, find_candidates };

    bool advance(Split &split, Clock::time_point now);
    void feed(Split &split, Clock::time_point now);
    void credit_new_devices(Split &split, Clock::time_point now);
    bool probe(Split &split, Clock::time_point now);
    Step next_slice(Split &split, Clock::time_point now);
    Step hand_out(Split &split, std::size_t index, double groups, Clock::time_point now);

    MachineView &view_;
    Loads &loads_;
    Choices &choices_;
    std::list<Split> splits_;
};

} // namespace het::core::sched
