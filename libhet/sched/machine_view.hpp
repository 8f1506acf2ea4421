// SPDX-License-Identifier: MIT
// What the scheduler knows of jobs and processors, and what it decides. libhet's view is
// exec/context_view.hpp, and the simulator's is tools/sim/policies/simulated_view.hpp.
#pragma once

#include "policy/terms.hpp"
#include "sched/split.hpp"

#include <optional>
#include <span>
#include <tuple>
#include <vector>

namespace het::core::sched {

/// The least goes first: by deadline, then by falling upward rank, then in order of submission.
struct Priority {
    Clock::time_point due;
    double rank = 0; ///< seconds from the job's start to the end of the graph, at the least
    std::uint64_t serial = 0;

    friend bool operator<(const Priority &a, const Priority &b) {
        return std::tuple(a.due, b.rank, a.serial) < std::tuple(b.due, a.rank, b.serial);
    }
};

/// A processor that can run a job.
struct CandidateView {
    std::size_t processor = 0;
    bool discrete = false; ///< it queues launches itself, unlike the host's cores
    bool oversize = false; ///< its memory holds only slices of the job
    bool timed = true;     ///< the kernel has run there before
    bool opened = false;
    bool starting = false; ///< it is being opened, or the kernel is being compiled for it
    Seconds rough_time{};  ///< of the job there, as far as that is known without pricing it
    /// What jobs have lost, in cost, because it wasn't ready. Null if it always is.
    double *start_credit = nullptr;
    /// Set by price(): whether it would run the job as a pipeline of smaller ones, once it has
    /// their code.
    enum class Stages : std::uint8_t { none, wanted, ready } stages = Stages::none;
    const policy::Outlook *other_programs = nullptr; ///< set by price() if they share it
};

struct JobView {
    JobId id = 0;
    std::vector<CandidateView> candidates;
    Seconds inputs_ready{};   ///< until its predecessors are expected to end
    std::uint64_t groups = 1; ///< along the dimension in which it could be split
    bool may_split = false;
    bool has_successors = false;
    bool is_stage = false; ///< its device was given the whole job, so it needn't wait for room
    bool more_candidates_possible = false; ///< on devices that haven't been found yet
    bool discovering = false;              ///< and they are being looked for
};

/// How slices of a job have run on a candidate.
struct SliceTimes {
    Seconds run{};           ///< for the whole job
    double min_fraction = 0; ///< the fraction that it takes to fill the processor
    unsigned confidence = policy::History::full_confidence;
};

/// A decision: the job, or a slice of it, runs on this candidate.
struct Placement {
    std::size_t candidate = 0, processor = 0;
    Seconds delay{}; ///< until it can start, for its predecessors and its inputs
    Seconds run{};
    double occupancy = 1;
    const policy::Option *option = nullptr; ///< null if MachineView::repeat() made it
    Seconds finish{};                       ///< from now, as expected
};

/// find_candidates() chooses the job that the later calls are about. A view whose devices are all
/// started and whose predictions are exact needs only the pure virtual functions.
class MachineView {
public:
    virtual ~MachineView() = default;

    [[nodiscard]] virtual std::size_t processors() const = 0;
    /// For a job that is about to wait with so many others.
    virtual Priority begin_waiting(JobId job, std::size_t others) = 0;
    /// Fills in the rest from `job.id`. It returns false if the job has no candidate now: the view
    /// has then ended it, or will report it ready again. If `held` isn't empty, it has for each
    /// processor the time of the jobs that wait ahead, and those that can't win may be left out.
    virtual bool find_candidates(JobView &job, std::span<const Seconds> held) = 0;
    /// The job's objective, in which the caller sets `horizon`.
    virtual policy::Objective objective(JobId job) = 0;
    /// Fills in an option for each candidate, but for its queue. The copies are those of `part`,
    /// and the run is that of the whole job. Without `in_full`, the host's cores alone need only a
    /// run.
    virtual void price(JobView &job, policy::GroupRange part, bool in_full,
                       std::span<policy::Option> options) = 0;
    virtual SliceTimes slice_times(std::size_t candidate, const policy::Option &option) = 0;

    virtual void launch(JobId job, const Placement &placement) = 0;
    /// Submits the job's stages in its place.
    virtual void run_in_stages(std::size_t /*candidate*/) {}
    /// Has the kernels of its stages compiled in the background, for later jobs.
    virtual void prepare_stages(std::size_t /*candidate*/) {}
    /// The view reports the slices' ends to `split`, which lives until end_split().
    virtual void begin_split(Split & /*split*/) {}
    virtual void launch_slice(Split &split, const Placement &placement,
                              policy::GroupRange part) = 0;
    virtual void end_split(Split & /*split*/) {}

    /// The decision for the previous such job, if it is still good and pricing would cost too much.
    virtual std::optional<Placement> repeat(JobId /*job*/) { return std::nullopt; }
    /// Starts in the background what the candidate lacks, and returns whether it lacks nothing.
    virtual bool prepare(std::size_t /*candidate*/) { return true; }
    /// The view reports the job ready again when some preparation has ended.
    virtual void postpone() {}
    virtual void discover_devices() {}
    /// The work that the host's cores were given before other devices were known. It counts once.
    virtual Seconds take_work_before_discovery() { return {}; }
    /// Whether predictions are exact, so that no option is worth a trial or an investment.
    [[nodiscard]] virtual bool is_exact() const { return true; }
    /// Whether the job has no declared cost, and no run near its size.
    virtual bool cost_unknown() { return false; }
    /// The candidate would have saved this time if it had held the job's inputs.
    virtual void credit_inputs(std::size_t /*candidate*/, Seconds /*lost*/) {}
    virtual SplitHistory *split_history(bool /*on_one_device*/) { return nullptr; }
    /// For an oversize candidate: how many of the first of `part` it has room for in each of
    /// several slices. After 0, it is no longer a candidate.
    virtual std::uint64_t groups_that_fit(std::size_t /*candidate*/, policy::GroupRange part) {
        return part.size();
    }
};

} // namespace het::core::sched
