// SPDX-License-Identifier: MIT
#pragma once

#include "exec/command.hpp"

#include <algorithm>
#include <memory>
#include <optional>

namespace het::core {

/// The time slices that a device's queue of launches has in flight while het-schedd paces it. The
/// launch at the front stays in that queue until its last slice has been issued. The queue's mutex
/// protects it.
class LeasedLaunches {
public:
    /// One launch that is being cut.
    struct Cut {
        sched::TimeSlicer slicer;
        std::optional<Outcome> outcome; ///< of the slices that have ended
    };
    struct TimeSlice {
        std::shared_ptr<Cut> cut;
        bool first;
        sched::TimeSlicer::Part part;
        bool last;
        Launch launch;
        LeaseGate::Pass pass;
    };

    /// A queue of copies has no `gate`.
    explicit LeasedLaunches(const LeaseGate *gate) : gate_(gate) {}

    [[nodiscard]] bool paced() const { return gate_ != nullptr && (cut_ || gate_->paced()); }
    [[nodiscard]] bool has_room() const {
        const Seconds slice = gate_->slice();
        return (slice == Seconds{} || count_ == 0 ||
                time_ < slice * tuning::leased_slices_in_flight) &&
               !gate_->closed();
    }
    /// Of the launch at the front of the queue.
    std::shared_ptr<TimeSlice> next(const Command &launch) {
        constexpr Seconds shortest_launch{5e-6};
        if (!cut_) {
            cut_ = std::make_shared<Cut>(Cut{{launch.slice, launch.grain, launch.predicted}});
        }
        sched::TimeSlicer &slicer = cut_->slicer;
        auto slice = std::make_shared<TimeSlice>(
            TimeSlice{cut_, !slicer.begun(), slicer.next(gate_->slice()), slicer.done()});
        slice->part.predicted = std::max(slice->part.predicted, shortest_launch);
        ++count_;
        time_ += slice->part.predicted;
        return slice;
    }
    /// It may notify the daemon, so it is taken and dropped without the queue's mutex.
    [[nodiscard]] LeaseGate::Pass pass() const { return gate_->pass(); }
    /// The launch at the front gets no more slices.
    void end_launch() { cut_.reset(); }
    /// For a slice that has ended. Returns the outcome of its launch so far.
    Outcome finish(TimeSlice &slice, const Outcome &outcome) {
        time_ = --count_ == 0 ? Seconds{} : time_ - slice.part.predicted;
        Cut &cut = *slice.cut;
        if (outcome.elapsed && !outcome.stalled) {
            cut.slicer.took(slice.part, *outcome.elapsed);
        }
        Outcome so_far = cut.outcome ? cut.outcome->followed_by(outcome) : outcome;
        cut.outcome = so_far;
        return so_far;
    }

private:
    const LeaseGate *gate_;
    std::shared_ptr<Cut> cut_;
    unsigned count_ = 0; ///< in flight, and their predicted time
    Seconds time_{};
};

} // namespace het::core
