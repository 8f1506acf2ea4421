// SPDX-License-Identifier: MIT
#pragma once

#include "sched/ready_queue.hpp"
#include "sched/splitter.hpp"

namespace het::core {

/// One device's line of an explanation.
struct Explanation {
    const DeviceBackend *backend = nullptr;
    bool eligible = false;
    bool chosen = false;
    policy::Option option;
    policy::Estimate estimate;
    Origin energy_origin = HET_MODELLED;
    double share = 0;
    std::string reason;
};

/// The unified queue: it holds jobs whose predecessors are issued, and gives each to the device
/// that the policy picks once that has room, or shares it out in slices. The caller holds the
/// runtime's lock.
class Scheduler {
public:
    Scheduler(Topology &topology, Commands &commands, Preparation &preparation,
              std::optional<policy::Weights> weights, const std::atomic<std::uint64_t> &submitted)
        : topology_(topology), commands_(commands), preparation_(preparation), weights_(weights),
          submitted_(submitted), pricing_(topology), splitter_(pricing_, commands, preparation) {}

    /// Takes and empties `ready`. With `room`, a device may have drained since the last call.
    void dispatch(Jobs &ready, bool room);

    /// Some preparation is over: appends the jobs that waited for any.
    void unpark(Jobs &ready);

    /// The fused jobs that their device can't take. Their members may still fit, there or
    /// elsewhere.
    Jobs take_refused_sequences() { return std::exchange(refused_sequences_, {}); }

    void follow_board(Clock::time_point now, bool new_devices = false);

    /// The predicted time of the jobs that wait for room on that processor alone.
    [[nodiscard]] Seconds lined_up_for(const Processor &processor) const {
        return processor.index < lines_.size() ? lines_[processor.index].time : Seconds{};
    }

    // In explain.cpp.
    /// Each processor that can run `job`, and on what terms.
    std::vector<std::pair<Candidate, policy::Option>> estimates(const Job &job);
    policy::Objective objective_for(const Job &job);
    std::vector<Explanation> explain(const Job &job,
                                     std::span<const std::pair<Candidate, Seconds>> starts);

private:
    enum class Result : std::uint8_t { gone, held };

    /// Jobs that only one discrete device can run, and that wait for room on it.
    struct Line {
        ReadyQueue queue;
        Seconds time{};
    };

    void admit(Job &job);
    bool may_stream(const Job &job);
    bool repeat(Job &job);
    void give_to_the_only(Job &job);
    void drain_lines();
    void drain();
    bool screen(Job &job);
    bool waits_for_discovery(const Job &job);
    bool waits_for_profiles();

    [[nodiscard]] bool needs_probe(const Job &job) const;
    std::size_t compare(const Job &job, const policy::Objective &objective);
    Result choose(Job &job);
    bool ready_or_parked(Job &job, std::size_t index);
    void assign(Job &job, std::size_t index);
    void slice(Job &job, const policy::SplitPlan *plan);
    void feed(Job &job);
    void note_regrets(const Job &job, const policy::Objective &objective, std::size_t chosen);

    Topology &topology_;
    Commands &commands_;
    Preparation &preparation_;
    std::optional<policy::Weights> weights_;
    const std::atomic<std::uint64_t> &submitted_;
    board::Reader board_;

    Pricing pricing_;
    Splitter splitter_;
    /// Ways to run the job in slices. Their options and estimates follow those of the candidates.
    std::vector<policy::SplitPlan> plans_;
    std::vector<policy::Estimate> estimates_;
    Clock::time_point now_;

    ReadyQueue queue_;
    std::deque<Line> lines_; ///< by processor
    std::size_t lined_up_ = 0;
    std::uint32_t walks_ = 0;
    std::vector<Seconds> held_; ///< by processor: the jobs passed over in this round
    Jobs parked_;
    Jobs refused_sequences_;
    Jobs sliced_;
    Seconds undiscovered_work_{};
};

} // namespace het::core
