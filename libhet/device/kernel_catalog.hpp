// SPDX-License-Identifier: MIT
// What a context knows of each kernel on each backend. The runtime's lock protects it.
#pragma once

#include "device/topology.hpp"
#include "exec/tentative_launch.hpp"
#include "policy/split.hpp"

#include <set>
#include <unordered_map>

namespace het::core {

using policy::host_slice_overhead;

/// A kernel compiled for one backend and group size.
struct Build {
    /// Loading code takes memory, which others may give back.
    [[nodiscard]] bool lacked_memory() const { return error && error->code() == ENOMEM; }

    Stage stage = Stage::untouched;
    Clock::time_point since; ///< of its stage
    std::unique_ptr<Program> program;
    Failure error;
    double credit = 0;             ///< what jobs have lost because it wasn't built, in cost
    std::uint64_t next_serial = 0; ///< of the first job that was submitted after it had ended
};

struct KernelOnBackend {
    /// Asks the device about the kernel.
    KernelOnBackend(DeviceBackend &on, const Kernel &kernel);

    /// Takes in the time of a launch.
    void learn(const JobDesc &task, const Command &launch, Seconds elapsed);

    /// For a whole job, from whichever history is nearer.
    [[nodiscard]] policy::Prediction predict(double size, const policy::Prior &prior) const;
    [[nodiscard]] bool tried() const { return !paces.empty() || !history.empty(); }
    [[nodiscard]] std::optional<Watts> added_power() const;

    /// The group size that has done best for a job that leaves it open, or one that is due a trial.
    Extent group_for(const JobDesc &task, const Slice &slice);

    DeviceBackend *backend;
    std::uint64_t fingerprint;
    Failure refusal;
    AcceptedLaunches accepted;
    std::map<Extent, Build> builds;
    /// Of jobs that ran in one piece.
    policy::History &history;
    /// Of all launches, each scaled up to its whole job. They are kept apart because a slice shares
    /// the machine with the other devices' slices.
    policy::History &paces;
    double occupancy = 1;                                 ///< of its latest whole job
    std::map<int, policy::ExplorationBudget> exploration; ///< by size class
    std::map<int, Seconds> longest_slice;                 ///< by size class
    std::set<int> excused; ///< size classes in which a launch has stalled

private:
    policy::History &history_with(const Extent &group);
};

/// What is known of running a kernel in slices, at one size.
struct SplitRecord {
    policy::History bias; ///< true time over planned time, filed as seconds under size 1
    policy::ExplorationBudget exploration;
};

struct KernelRecord {
    KernelOnBackend &on(DeviceBackend &backend, const Kernel &kernel);

    std::deque<KernelOnBackend> backends;
    std::vector<std::weak_ptr<const Kernel>> users; ///< if it has a source
    /// By size class: on one device, and shared by several.
    std::map<int, std::array<SplitRecord, 2>> splits;

    DeviceBackend *favourite = nullptr; ///< where its latest job went
    double seconds_per_size = 1e-12;    ///< there
};

class Catalog {
public:
    /// Kernels with one fingerprint share a record, which stays where it is.
    KernelRecord &record_of(const std::shared_ptr<const Kernel> &kernel);

private:
    /// Frees the code of sources whose kernels are gone. That of the latest few is kept, for
    /// programs that make the same kernel again and again.
    void drop_unused_code();

    std::unordered_map<std::uint64_t, KernelRecord> records_;
    std::vector<KernelRecord *> with_code_; ///< the latest used last
};

/// For a copy of a policy::link_kind(), or over policy::peer_link.
policy::Prediction link_time(DeviceBackend &backend, std::size_t link, std::uint64_t bytes);

/// Whether a copy between two memories takes two steps.
bool goes_through_host(Topology &topology, MemoryId from, MemoryId to);

} // namespace het::core
