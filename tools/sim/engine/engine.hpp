// SPDX-License-Identifier: MIT
#pragma once

#include "engine/heat.hpp"
#include "engine/traffic.hpp"

namespace het::sim {

/// What a policy decides for a job, or for a slice of it.
struct Placement {
    Id job = 0;
    Id device = 0;
    std::size_t state = 0;
    /// It starts only after all that its device was given earlier in this way.
    bool in_order = true;
};

/// Carries out placements on the modelled machine. It decides nothing itself.
class Engine {
public:
    /// What happened in the latest step.
    struct News {
        std::vector<Id> released, finished; ///< jobs
        std::vector<Id> ran, returned; ///< pieces; the second are slices whose outputs are home
    };

    explicit Engine(const Scenario &scenario);

    /// Each job that it needs must have been placed. Returns the piece's number, counted from 0.
    Id place(const Placement &placement);
    /// The part `fraction` of a job whose predecessors have finished, which is to take `timing`.
    Id place_slice(const Placement &placement, double fraction, const model::Timing &timing,
                   bool last);

    /// Goes on to the next event. Returns false once all is done.
    bool step();
    Run finish() &&;

    [[nodiscard]] Seconds now() const { return timeline_.now; }
    [[nodiscard]] const News &news() const { return news_; }
    [[nodiscard]] const Traffic &traffic() const { return traffic_; }

private:
    struct Piece {
        Id job, device;
        model::Timing timing;
        double fraction = 1;
        Id waiting = 1; ///< data, and one for its job's blockers
        Id span = none;
        std::uint8_t state = 0, running_state = 0;
        bool in_order = true, slice = false, returning = false;
        Seconds since{}; ///< until when its energy has been counted
    };
    struct Progress {
        Id blockers = 0; ///< unfinished jobs, and its release
        Id piece = none;
        Id slices = 0; ///< under way
        bool all_cut = false;
    };
    struct Station {
        std::deque<Id> queue;
        unsigned taken = 0; ///< slots
        Seconds last_end{-1};
    };

    Id add_piece(const Placement &placement, const model::Timing &timing);
    void fetch(Id piece, Id datum, double part);
    void unblock(Id job);
    void count_down(Id piece);
    [[nodiscard]] unsigned slots_of(const Piece &piece) const;
    void pump(Id device);
    void start(Id piece);
    [[nodiscard]] std::uint8_t allowed_state(const Piece &piece) const;
    [[nodiscard]] Seconds time_in(const Piece &piece, std::size_t state) const;
    [[nodiscard]] Watts power_of(const Piece &piece) const;
    void draw(Piece &piece, bool on);
    void ran(Id piece);
    void finish_job(Id job);
    void govern(Id zone);
    void ring(const Timeline::Timer &timer);

    const Platform &platform_;
    const Workload &workload_;
    Timeline timeline_;
    Traffic traffic_;
    std::deque<Piece> pieces_;
    std::vector<Progress> jobs_;
    std::vector<Station> stations_; ///< by device
    std::vector<Heat> heat_;        ///< by zone
    News news_;
};

} // namespace het::sim
