// SPDX-License-Identifier: MIT
#pragma once

#include "base/recycler.hpp"
#include "graph/arg.hpp"
#include "policy/energy.hpp"
#include "policy/profile.hpp"

#include <optional>

namespace het::core {

struct Command;
struct Split;
struct Target;
class Sequence;

/// For the short lists that each job has.
template <class T> using ShortList = std::vector<T, recycler::Allocator<T>>;

/// What a job is to do.
struct JobDesc {
    /// Null: the host wants the one argument, if there is one, in its own memory.
    std::shared_ptr<const Kernel> kernel;
    std::vector<Arg> args;
    Slice slice;
    policy::Work work;
    std::optional<Traits> traits; ///< as the analysis of its OpenCL C has found them
    /// The dimension along which it can be shared between devices, if there is one.
    std::optional<unsigned> split_dim;
    bool open_group = false; ///< any group size gives the same result
    const Target *target = nullptr;
    const DeviceBackend *planned = nullptr; ///< where it goes as long as that can run it
    std::optional<policy::Weights> weights;
    std::optional<Seconds> deadline;
    std::shared_ptr<Sequence> sequence; ///< the jobs of a graph that it runs as one

    /// How much of the job `part` is.
    [[nodiscard]] double fraction(const Slice &part) const {
        return part.items() == slice.items()
                   ? 1
                   : static_cast<double>(part.items()) / static_cast<double>(slice.items());
    }
};

/// Why a backend can't run a job.
struct Refusal {
    DeviceBackend *backend = nullptr;
    Failure error;
};

/// A task on its way through the scheduler. It is dropped without the runtime's lock.
struct JobDetail : JobDesc {
    /// Elements that the job is the last to write before the host reads them.
    struct Homeward {
        Job *reader;
        Rect rect;
    };

    explicit JobDetail(JobDesc task) : JobDesc(std::move(task)) {}

    static void *operator new(std::size_t bytes) { return recycler::take(bytes); }
    static void operator delete(void *block) { recycler::give(block, sizeof(JobDetail)); }

    /// Launches of predecessors that were still running when they let this job be placed.
    ShortList<std::shared_ptr<Command>> follows;
    ShortList<std::shared_ptr<Command>> launches; ///< its own, unless it is run in slices
    Clock::time_point expected_finish;            ///< of the predecessors, until it is placed
    Clock::time_point ready;      ///< when it could be placed, if the work monitor is watching
    std::shared_ptr<Split> split; ///< once it is being run in slices
    std::vector<Homeward> homeward;
    std::vector<Refusal> refusals;           ///< that came only after it was placed
    bool taken_back = false;                 ///< a launch of it has been
    std::vector<JobRef> members;             ///< of the replay that it ends
    std::vector<JobRef> unfused;             ///< its sequence's jobs, if they had to run one by one
    std::vector<std::shared_ptr<void>> kept; ///< what it evicts, until that has gone
    std::shared_ptr<void> capture;           ///< of its sequence; only its queue touches it
};

/// A job's range as the program gave it; the fields are het_job's.
struct RangeSpec {
    unsigned dims = 0;
    Extent range{}, group{}, part_begin{}, part_end{};
};

/// Checks the arguments against the kernel and fills in all defaults. Throws EINVAL, naming the
/// argument.
JobDesc make_task(std::shared_ptr<const Kernel> kernel, std::vector<Arg> args,
                  const RangeSpec &spec);

/// The host's use of `rect`.
JobDesc make_host_task(std::shared_ptr<Buffer> buffer, const Rect &rect, Use use);

} // namespace het::core
