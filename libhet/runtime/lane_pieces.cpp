// SPDX-License-Identifier: MIT
// A lane of launches while het-schedd paces it. The launch at the front stays in the queue until
// its last piece has been issued, and the device never holds much more than two pieces.
#include "base/section.hpp"
#include "runtime/lane.hpp"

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

struct Lane::Cut {
    Cutter cutter;
    std::optional<Outcome> outcome; ///< of the pieces that have ended
};

struct Lane::Piece {
    std::shared_ptr<Cut> cut;
    Cutter::Piece part;
    Launch launch;
    Gate::Pass pass;
};

bool Lane::has_room_for_piece() const {
    const Seconds slice = gate_->slice();
    return (slice == Seconds{} || pieces_ == 0 || pieces_time_ < slice * window) &&
           !gate_->closed();
}

void Lane::issue_piece(Lock &lock, Effects &effects) {
    Op &op = *queued_.front();
    if (!cut_) {
        cut_ = std::make_shared<Cut>(Cut{{op.slice, op.grain, op.predicted}});
    }
    const bool first = !cut_->cutter.begun();
    const auto piece = std::make_shared<Piece>(Piece{cut_, cut_->cutter.next(gate_->slice())});
    piece->part.predicted = std::max(piece->part.predicted, shortest_launch);
    bool last = cut_->cutter.done();
    op.quiet = false;
    ++pieces_;
    pieces_time_ += piece->part.predicted;
    lock.unlock();

    piece->pass = gate_->pass();
    Flight flight{.piece = piece};
    try {
        const Section section(Section::command);
        if (first && last) {
            flight.fence = op.issue(device_);
        } else {
            piece->launch = first ? op.bound = op.bind() : op.bound;
            piece->launch.slice = piece->part.slice;
            flight.fence = device_.launch(*op.program, piece->launch, first ? op.after : After());
        }
        if (last) {
            flight.ops = {&op};
            listener_.issued(flight.ops, flight.fence, effects);
        }
    } catch (...) {
        flight.ops = {&op};
        flight.fence = std::make_shared<Unissued>();
        last = true;
    }

    lock.lock();
    flying_.push_back(std::move(flight));
    if (last) {
        cut_.reset();
        queued_.pop_front();
        has_queued_.store(!queued_.empty(), std::memory_order_relaxed);
    }
}

void Lane::land_piece(Piece &piece, Outcome &outcome) {
    piece.pass = {};
    const Lock lock(mutex_);
    --pieces_;
    pieces_time_ = pieces_ == 0 ? Seconds{} : pieces_time_ - piece.part.predicted;
    Cut &cut = *piece.cut;
    if (outcome.elapsed && !outcome.stalled) {
        cut.cutter.took(piece.part, *outcome.elapsed);
    }
    cut.outcome = outcome = cut.outcome ? cut.outcome->followed_by(outcome) : outcome;
}

} // namespace het::core
