// SPDX-License-Identifier: MIT
#pragma once

#include "policy/split.hpp"
#include "runtime/commands.hpp"
#include "runtime/preparation.hpp"

namespace het::core {

/// A job that is being run in slices. Discrete devices take work-groups from the front and the
/// host's cores from the back, so a job that is run again finds each part where it left it.
struct Split {
    /// Work-groups along the request's split_dim.
    struct Run {
        std::uint64_t first, last;
    };

    struct Piece {
        Run run;
        std::shared_ptr<Op> launch;
        std::vector<std::shared_ptr<Op>> downloads;
        bool inputs_on_host; ///< so that it can be run again if its device is lost
        bool outputs_go_home;
        std::uint64_t spills; ///< of its device when it was handed out

        [[nodiscard]] bool over() const;
        [[nodiscard]] Failure error() const;
    };

    struct Worker {
        Route *route;
        std::vector<Arg> args;
        std::deque<Piece> flying;
        std::vector<Piece> resident; ///< done, with outputs that only the device holds
        Clock::time_point since;     ///< when it began on the oldest that is flying
    };

    std::vector<Run> rest;
    std::deque<Worker> workers;
    bool on_one_device = false;
    /// While the job's time is unknown: the work-groups of the latest slice that tries it out.
    std::optional<std::uint64_t> probe;
    Clock::time_point began;
    std::optional<Seconds> planned; ///< nothing if this run says nothing of the plan's worth
};

/// Runs jobs in slices, as policy/split.hpp plans them. The caller holds the runtime's lock.
class Slicer {
public:
    Slicer(Offers &offers, Commands &commands, Preparation &preparation)
        : offers_(offers), commands_(commands), preparation_(preparation) {}

    /// For a job that `offers` has been priced for: streaming it through one device, and sharing it
    /// between several, where each is of any use.
    std::vector<policy::Plan> plans(const Job &job, const policy::Machine &machine,
                                    Clock::time_point now);

    /// Without a plan, it first tries the job out on the host's cores.
    static void begin(Job &job, const policy::Plan *plan, Clock::time_point now);

    /// For a job that is too large for the device that it goes to.
    static void begin_oversize(Job &job);

    /// Looks at the slices that have ended and hands out new ones. Returns true once it has sealed
    /// the job.
    bool advance(Job &job, const policy::Machine &machine, Clock::time_point now);

private:
    void make_bids(const Job &job, double rest, Clock::time_point now);
    void feed(Job &job, const policy::Machine &machine, Clock::time_point now);
    bool feed_one(Job &job, const policy::Machine &machine, Clock::time_point now);
    bool probe(Job &job, Clock::time_point now);
    bool hand_out(Job &job, std::size_t index, std::uint64_t groups, Clock::time_point now);
    void conclude(Job &job, Clock::time_point now);

    Offers &offers_;
    Commands &commands_;
    Preparation &preparation_;
    std::vector<policy::Bid> bids_;
};

} // namespace het::core
