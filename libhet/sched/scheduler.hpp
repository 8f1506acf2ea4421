// SPDX-License-Identifier: MIT
#pragma once

#include "sched/ready_queue.hpp"
#include "sched/splitter.hpp"

#include <span>
#include <vector>

namespace het::core::sched {

/// Decides where and when ready jobs run, in libhet and in the simulator. It has no thread, clock,
/// lock or device: its caller reports events with their time, and placements go to the view.
///
/// A job with several candidates waits in the shared queue. It goes to the one of lowest cost once
/// that has room, or is handed to the Splitter if slices cost less. A job with one candidate waits
/// only if that is a discrete device without room, in that device's own queue.
class Scheduler {
public:
    Scheduler(MachineView &view, Loads &loads) : view_(view), loads_(loads) {}

    /// Launches have ended, or devices have become ready.
    void on_progress(Clock::time_point now);
    void on_ready(JobId job, Clock::time_point now);
    /// For a job that may be waiting with that priority.
    void on_new_rank(const Priority &priority, double rank);
    /// After such events: places the waiting jobs that there is room for.
    void dispatch(Clock::time_point now);

    [[nodiscard]] std::size_t waiting() const { return shared_.size() + waiting_for_one_; }
    [[nodiscard]] bool idle() const { return waiting() == 0 && splitter_.idle(); }
    /// Whether a job would have the machine to itself, so that it may be split. While others wait,
    /// whole jobs keep the processors busy at less cost.
    [[nodiscard]] bool allows_split() const { return shared_.size() <= 1 && splitter_.idle(); }
    /// The predicted time of what the processor has been given, and of the jobs that only it can
    /// run.
    [[nodiscard]] Seconds backlog(std::size_t processor) const {
        return processor < own_.size() ? loads_[processor].pending() + own_[processor].time()
                                       : Seconds{};
    }
    /// For a caller that wants to see how a job would be decided. It holds until the next event.
    Choices &choices();

private:
    void add_processors();
    bool repeat_or_find(JobId job, Clock::time_point now, std::span<const Seconds> held = {});
    void wait_in(ReadyQueue &queue);
    bool could_overlap_copies(Clock::time_point now);
    bool probe(Clock::time_point now);
    void place_on_only_candidate(Clock::time_point now);
    void drain_own_queues(Clock::time_point now);
    void drain_shared_queue(Clock::time_point now);
    bool choose(Clock::time_point now);
    bool prepare_or_postpone(std::size_t candidate);
    [[nodiscard]] bool leaves_room_to_join(std::size_t candidate) const;
    void place(std::size_t candidate, Clock::time_point now);

    MachineView &view_;
    Loads &loads_;
    Choices choices_{view_, loads_};
    Splitter splitter_{view_, loads_, choices_};
    ReadyQueue shared_;
    std::vector<ReadyQueue> own_; ///< by processor
    std::size_t waiting_for_one_ = 0;
    std::vector<Seconds> held_; ///< by processor: the time of the jobs passed over in this round
    bool must_scan_shared_ = false;
};

} // namespace het::core::sched
