// SPDX-License-Identifier: MIT
// A queue of launches while het-schedd paces it. The launch at the front stays in the queue until
// its last piece has been issued, and the device never holds much more than two pieces.
#include "base/section.hpp"
#include "exec/device_queue.hpp"

namespace het::core {
namespace {

/// Of slices in flight, below which there is room for another. With two, the device has one to go
/// on with while the host hears of the other.
constexpr double window = 1.3;
constexpr Seconds shortest_launch{5e-6};

/// Stands in for a piece that couldn't be issued, so that its launch ends after the earlier ones.
/// It is made while the exception is being handled.
class Unissued final : public Fence {
public:
    std::optional<Seconds> wait(std::chrono::nanoseconds /*patience*/) override {
        std::rethrow_exception(error_);
    }

private:
    std::exception_ptr error_ = std::current_exception();
};

} // namespace

struct DeviceQueue::Cut {
    TimeSlicer slicer;
    std::optional<Outcome> outcome; ///< of the pieces that have ended
};

struct DeviceQueue::Piece {
    std::shared_ptr<Cut> cut;
    TimeSlicer::Piece part;
    Launch launch;
    LeaseGate::Pass pass;
};

bool DeviceQueue::has_room_for_piece() const {
    const Seconds slice = gate_->slice();
    return (slice == Seconds{} || pieces_ == 0 || pieces_time_ < slice * window) &&
           !gate_->closed();
}

void DeviceQueue::issue_piece(Lock &lock, Deferred &deferred) {
    Command &command = *queued_.front();
    if (!cut_) {
        cut_ = std::make_shared<Cut>(Cut{{command.slice, command.grain, command.predicted}});
    }
    const bool first = !cut_->slicer.begun();
    const auto piece = std::make_shared<Piece>(Piece{cut_, cut_->slicer.next(gate_->slice())});
    piece->part.predicted = std::max(piece->part.predicted, shortest_launch);
    bool last = cut_->slicer.done();
    command.quiet = false;
    ++pieces_;
    pieces_time_ += piece->part.predicted;
    lock.unlock();

    piece->pass = gate_->pass();
    Submission submission{.piece = piece};
    try {
        const Section section(Section::command);
        if (first && last) {
            submission.fence = command.issue(device_);
        } else {
            piece->launch = first ? command.bound = command.bind() : command.bound;
            piece->launch.slice = piece->part.slice;
            submission.fence =
                device_.launch(*command.program, piece->launch, first ? command.after : After());
        }
        if (last) {
            submission.commands = {&command};
            listener_.issued(submission.commands, submission.fence, deferred);
        }
    } catch (...) {
        submission.commands = {&command};
        submission.fence = std::make_shared<Unissued>();
        last = true;
    }

    lock.lock();
    in_flight_.push_back(std::move(submission));
    if (last) {
        cut_.reset();
        queued_.pop_front();
        has_queued_.store(!queued_.empty(), std::memory_order_relaxed);
    }
}

void DeviceQueue::finish_slice(Piece &piece, Outcome &outcome) {
    piece.pass = {};
    const Lock lock(mutex_);
    --pieces_;
    pieces_time_ = pieces_ == 0 ? Seconds{} : pieces_time_ - piece.part.predicted;
    Cut &cut = *piece.cut;
    if (outcome.elapsed && !outcome.stalled) {
        cut.slicer.took(piece.part, *outcome.elapsed);
    }
    cut.outcome = outcome = cut.outcome ? cut.outcome->followed_by(outcome) : outcome;
}

} // namespace het::core
