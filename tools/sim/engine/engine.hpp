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
    /// If set, it starts only after the earlier in-order placements on its device have started.
    bool in_order = true;
};

/// Carries out placements on the modelled machine. It decides nothing itself.
class Engine {
public:
    /// What happened in the latest step. An execution is one job or one slice on a device.
    struct Events {
        std::vector<Id> released, finished; ///< jobs
        std::vector<Id> ran, returned; ///< executions that ended; slices copied back to the host
    };

    explicit Engine(const Scenario &scenario);

    /// The job's predecessors must have been placed. Returns the execution's number, from 0.
    Id place(const Placement &placement);
    /// Places `fraction` of a job whose predecessors have finished. The slice takes `timing`.
    Id place_slice(const Placement &placement, double fraction, const model::Timing &timing,
                   bool last);

    /// Goes on to the next event. Returns false once all is done.
    bool step();
    Run finish() &&;

    [[nodiscard]] Seconds now() const { return timeline_.now; }
    [[nodiscard]] const Events &events() const { return events_; }
    [[nodiscard]] const Traffic &traffic() const { return traffic_; }

private:
    struct Execution {
        Id job, device;
        model::Timing timing;
        unsigned slots = 0;
        double fraction = 1;
        Id waiting = 1; ///< missing inputs, plus one while its job is blocked
        Id span = none;
        std::uint8_t state = 0, running_state = 0;
        bool in_order = true, slice = false, returning = false;
        Seconds since{}; ///< until when its energy has been counted
    };
    struct JobState {
        Id blockers = 0; ///< unfinished predecessors, plus one until its release
        Id execution = none;
        Id slices = 0; ///< under way
        bool all_slices_placed = false;
    };
    struct DeviceQueue {
        std::deque<Id> pending;
        unsigned busy_slots = 0;
        Seconds last_end{-1};
    };

    Id add_execution(const Placement &placement, const model::Timing &timing);
    void fetch(Id execution, Id datum, double part);
    void unblock(Id job);
    void resolve_wait(Id execution);
    void start_queued(Id device);
    void start(Id execution);
    [[nodiscard]] std::uint8_t allowed_state(const Execution &execution) const;
    [[nodiscard]] Seconds time_in(const Execution &execution, std::size_t state) const;
    [[nodiscard]] Watts power_of(const Execution &execution) const;
    void account_power(Execution &execution, bool on);
    void ran(Id execution);
    void finish_job(Id job);
    void govern(Id zone);
    void on_timer(const Timeline::Timer &timer);

    const Platform &platform_;
    const Workload &workload_;
    Timeline timeline_;
    Traffic traffic_;
    std::deque<Execution> executions_;
    std::vector<JobState> jobs_;
    std::vector<DeviceQueue> queues_; ///< by device
    std::vector<Heat> heat_;          ///< by zone
    Events events_;
};

} // namespace het::sim
