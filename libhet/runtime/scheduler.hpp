// SPDX-License-Identifier: MIT
#pragma once

#include "runtime/commands.hpp"
#include "runtime/offers.hpp"

namespace het::core {

/// What the scheduler may ask to have done in the background. Asking twice is harmless.
class Preparation {
public:
    [[nodiscard]] virtual bool discovered() const = 0;
    virtual void discover() = 0;
    /// Opens the route too.
    virtual void build(const Offer &offer, const Request &request) = 0;
    virtual void measure(Route &route) = 0;

protected:
    ~Preparation() = default;
};

/// One device's line of an explanation.
struct Verdict {
    const Route *route = nullptr;
    bool eligible = false;
    bool chosen = false;
    policy::Option option;
    policy::Estimate estimate;
    Origin energy_origin = HET_MODELLED;
    std::string reason;
};

/// The unified queue: it holds jobs whose predecessors are issued, and gives each to the device
/// that the policy picks once that has room. The caller holds the runtime's lock.
class Scheduler {
public:
    Scheduler(Topology &topology, Commands &commands, Preparation &preparation,
              std::optional<policy::Weights> weights)
        : topology_(topology), commands_(commands), preparation_(preparation), weights_(weights),
          offers_(topology) {}

    /// Takes and empties `ready`. With `room`, a device may have drained since the last call.
    void dispatch(Jobs &ready, bool room);

    /// Some preparation is over: appends the jobs that waited for any.
    void unpark(Jobs &ready);

    void follow_board(Clock::time_point now, bool new_devices = false);

    /// What each route that can run `job` would need before it could, by the route.
    std::vector<std::pair<Offer, Seconds>> starts(const Job &job);
    std::vector<Verdict> explain(const Job &job, std::span<const std::pair<Offer, Seconds>> starts);

private:
    enum class Result : std::uint8_t { gone, held };

    void admit(const std::shared_ptr<Job> &job);
    void drain();
    Result consider(const std::shared_ptr<Job> &job, bool may_choose);
    bool waits_for_discovery(const Job &job);
    bool waits_for_profiles();
    void prepare(const Job &job, const Offer &offer);
    void assign(const std::shared_ptr<Job> &job, std::size_t index);
    void note_regrets(const Job &job, const policy::Machine &machine, std::size_t chosen);
    policy::Machine machine_for(const Job &job);

    Topology &topology_;
    Commands &commands_;
    Preparation &preparation_;
    std::optional<policy::Weights> weights_;
    board::Reader board_;

    Offers offers_;
    std::vector<policy::Estimate> estimates_;
    Clock::time_point now_;

    std::deque<std::shared_ptr<Job>> queue_;
    std::vector<Seconds> held_; ///< by processor: the jobs passed over in this round
    Jobs parked_;
    Seconds undiscovered_work_{};
};

} // namespace het::core
