// SPDX-License-Identifier: MIT
// How a recorded graph is to run: where each job goes, in which order, and which go as one.
#pragma once

#include "device/kernel_catalog.hpp"
#include "replay/plan_input.hpp"

namespace het::core {

class ReplayPlan {
public:
    /// One job of a replay.
    struct Step {
        std::shared_ptr<LaunchTemplate> templ;
        std::shared_ptr<const Kernel> kernel;
        std::vector<Value> values; ///< they point into the recording
        std::vector<std::size_t> after;
    };

    /// Plans anew. If it all comes out as before, the steps stay, and with them the devices'
    /// graphs.
    /// It may be expected to be replayed `runs` times.
    void revise(const Recording &recording, const PlanInput &input,
                std::span<const Traffic> traffic, double runs);
    /// Later revisions keep to this order and these processors.
    void impose(std::optional<policy::Schedule> schedule) { imposed_ = std::move(schedule); }

    [[nodiscard]] std::span<const Step> steps() const { return steps_; }
    [[nodiscard]] std::span<const DeviceBackend *const> backends() const { return backends_; }
    /// Whether a job is where it is only to be timed, so that the plan should last for one replay.
    [[nodiscard]] bool has_trial() const { return has_trial_; }
    [[nodiscard]] Seconds makespan() const { return makespan_; }

private:
    struct Choice {
        std::size_t node = 0;
        DeviceBackend *backend = nullptr;
        Program *program = nullptr;
        bool joins = false; ///< it is fused with the one before

        friend bool operator==(const Choice &, const Choice &) = default;
    };

    void mark_runs(const Recording &recording, const PlanInput &input,
                   std::vector<Choice> &choices);
    void add_step(const Recording &recording, std::span<const Choice> run,
                  std::vector<std::size_t> &step_of);

    std::optional<policy::Schedule> imposed_;
    std::vector<Choice> choices_;
    std::vector<Step> steps_;
    std::vector<const DeviceBackend *> backends_;
    Seconds makespan_{};
    bool has_trial_ = false;
};

/// A recording, and what its replays have learned.
struct Graph {
    /// How one of the recording's buffers stood at the latest replay.
    struct Seen {
        const Buffer *buffer = nullptr;
        std::uint64_t host_writes = 0, host_reads = 0;
    };

    explicit Graph(Recording closed)
        : recording(std::move(closed)), seen(recording.buffers().size()) {}

    const Recording recording;
    std::mutex mutex; ///< protects all below; taken before the context's lock
    ReplayPlan plan;
    std::vector<Seen> seen;
    std::uint64_t replays = 0;
};

} // namespace het::core
