// SPDX-License-Identifier: MIT
#pragma once

#include "device/preparation.hpp"
#include "exec/transfers.hpp"
#include "policy/split.hpp"

namespace het::core {

/// A job that is being run in slices. Discrete devices take work-groups from the front and the
/// host's cores from the back, so a job that is run again finds each part where it left it.
struct Split {
    /// Work-groups along the detail's split_dim.
    struct Run {
        std::uint64_t first, last;
    };

    struct Piece {
        Run run;
        std::shared_ptr<Command> launch;
        std::vector<std::shared_ptr<Command>> downloads;
        bool inputs_on_host; ///< so that it can be run again if its device is lost
        bool outputs_go_home;
        std::uint64_t spills; ///< of its device when it was handed out

        [[nodiscard]] bool over() const;
        [[nodiscard]] Failure error() const;
    };

    struct Worker {
        DeviceBackend *backend;
        std::vector<Arg> args;
        std::deque<Piece> in_flight;
        std::vector<Piece> resident; ///< done, with outputs that only the device holds
        Clock::time_point since;     ///< when it began on the oldest that is in flight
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
class Splitter {
public:
    Splitter(Pricing &candidates, Commands &commands, Preparation &preparation)
        : pricing_(candidates), commands_(commands), preparation_(preparation) {}

    /// For a job that `candidates` has been priced for: streaming it through one device, and
    /// sharing it between several, where each is of any use.
    std::vector<policy::SplitPlan> plans(const Job &job, const policy::Objective &objective,
                                         Clock::time_point now);

    /// Without a plan, it first tries the job out on the host's cores.
    static void begin(Job &job, const policy::SplitPlan *plan, Clock::time_point now);

    /// For a job that is too large for the device that it goes to.
    static void begin_oversize(Job &job);

    /// Looks at the slices that have ended and hands out new ones. Returns true once it has sealed
    /// the job.
    bool advance(Job &job, const policy::Objective &objective, Clock::time_point now);

private:
    void price_slices(const Job &job, double rest, Clock::time_point now);
    void feed(Job &job, const policy::Objective &objective, Clock::time_point now);
    bool feed_one(Job &job, const policy::Objective &objective, Clock::time_point now);
    bool probe(Job &job, Clock::time_point now);
    bool hand_out(Job &job, std::size_t index, std::uint64_t groups, Clock::time_point now);
    void conclude(Job &job, Clock::time_point now);

    Pricing &pricing_;
    Commands &commands_;
    Preparation &preparation_;
    std::vector<policy::SliceCost> costs_;
};

} // namespace het::core
