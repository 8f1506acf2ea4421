// SPDX-License-Identifier: MIT
// The processors of a context, and the backends through which engines reach them. The context's
// lock protects what can change; a backend's device, key and arena, and a processor's name, don't.
#pragma once

#include "base/work_queue.hpp"
#include "device/energy/meter.hpp"
#include "device/performance_model.hpp"
#include "device/store/profile_file.hpp"
#include "engines/cpu/cluster.hpp"
#include "memory/arena.hpp"
#include "policy/load.hpp"
#include "sharing/lease_gate.hpp"
#include "sharing/snapshot.hpp"

namespace het::core {

struct DeviceBackend;
struct Processor;

/// What a het_device points to.
struct DeviceHandle {
    Owner *owner = nullptr;
    DeviceBackend *backend = nullptr;
    bool any_engine = false; ///< it stands for the whole processor, which prefers `backend`

    [[nodiscard]] Affinity affinity() const;
};

/// How far a step of setup has come in the background.
enum class Stage : std::uint8_t { untouched, under_way, done };

/// One processor as one engine reaches it.
struct DeviceBackend {
    std::unique_ptr<Device> device;
    Processor *processor = nullptr;
    BackendId id = 0;
    DeviceHandle handle;
    std::string key; ///< in the profile store
    Arena arena;     ///< its device is null if the backend works in the host's memory

    /// An OpenCL driver isn't loaded unasked for a processor that another engine reaches.
    bool only_if_named = false;

    Stage opening = Stage::untouched;
    Clock::time_point opening_since; ///< of its stage
    Stage calibration = Stage::untouched;
    bool calibration_awaited = false; ///< by the program, so it doesn't wait for an idle time
    Failure broken;                   ///< it didn't open, or was lost
    double start_credit = 0;          ///< what jobs have lost because it wasn't open, in cost

    PerformanceModel model;
    double overhead_scale = 1; ///< see tuning::usual_null_command
    bool profile_is_the_boards = false;
    bool profile_unsaved = false;
    bool start_unsaved = false;
    std::array<policy::Load, 2> links; ///< by Direction

    WorkQueue builder;
    WorkQueue calibrator;

    [[nodiscard]] const DeviceInfo &info() const { return device->info(); }
    [[nodiscard]] bool discrete() const { return arena.device != nullptr; }
    [[nodiscard]] policy::Load &link(policy::Direction direction) {
        return links.at(static_cast<std::size_t>(direction));
    }
};

/// What may give a processor its energy model, apart from the board and the file.
struct PowerRecord {
    std::optional<policy::EnergyModel> from_kernel;
    std::vector<policy::Window> windows; ///< oldest first
    std::vector<policy::Window> unsaved;
    std::optional<policy::PowerFit> fit;
    bool needs_fit = false;         ///< `windows` has changed since
    const char *source = "default"; ///< of the model in use; see het_device_info
    bool metered = false;           ///< its meter has been started
};

struct Processor {
    std::string name;
    std::size_t index = 0;
    std::vector<DeviceBackend *> backends; ///< the preferred one first
    std::string engines;                   ///< their names, fixed once all engines have been asked
    DeviceHandle handle;
    policy::EnergyModel energy;
    LeaseGate gate;

    const cpu::Cluster *cluster = nullptr; ///< if it is some of the host's cores
    std::size_t pool = 0;                  ///< that runs its backends that aren't discrete
    std::once_flag surveyed;
    cpu::Surroundings surroundings; ///< of its cluster, once `surveyed`

    PowerRecord power;
    energy::Meter meter;
};

inline Affinity DeviceHandle::affinity() const {
    return {backend->processor->index, backend->id, any_engine};
}

class Topology {
public:
    /// No device holds more than `memory_limit` bytes.
    explicit Topology(Owner *owner, ContextLock *lock = nullptr,
                      std::uint64_t memory_limit = UINT64_MAX)
        : owner_(owner), lock_(lock), memory_limit_(memory_limit) {}

    /// A backend to a new processor, or to the first that has the device's UUID.
    void add(std::unique_ptr<Device> device);
    /// A new processor, which is open already. `cluster` must outlive it.
    void add_cores(const cpu::Cluster &cluster, std::size_t pool);

    /// Takes from `profiles` what it has on the backends.
    void learn(ProfileData &profiles);
    /// What should be stored, which then counts as stored.
    [[nodiscard]] ProfileData take_unsaved();

    /// Takes the board's energy models, which come before all others, and its profiles of the
    /// backends that have none.
    void follow(const board::Snapshot &board);
    /// Takes a file's, which come before the defaults only.
    void configure(board::Snapshot file);
    /// Sets a processor's `energy` and its backends' `added_power`, from the best source that it
    /// has.
    void choose_energy(Processor &processor);
    /// What the machine draws while it waits for a result.
    [[nodiscard]] Watts machine_idle() const;

    /// "NAME" or "NAME/ENGINE", in lower case.
    [[nodiscard]] DeviceHandle *find(std::string_view name);

    [[nodiscard]] std::deque<Processor> &processors() { return processors_; }
    [[nodiscard]] std::deque<DeviceBackend> &backends() { return backends_; }
    [[nodiscard]] std::size_t backend_count() const { return backend_count_; }
    [[nodiscard]] bool any_discrete() const { return by_memory_.size() > 1; }
    [[nodiscard]] DeviceBackend &backend_of(MemoryId memory) { return *by_memory_.at(memory); }
    /// Whether a copy between two memories takes two steps.
    [[nodiscard]] bool goes_through_host(MemoryId from, MemoryId to) {
        return from != host_memory && to != host_memory &&
               !backend_of(to).arena.device->reaches(*backend_of(from).arena.device);
    }

    /// For the end of a message: a line for each engine that failed to start.
    std::string left_out;

private:
    Processor &new_processor(const DeviceInfo &info);
    DeviceBackend &add_backend(Processor &processor, std::unique_ptr<Device> device);

    Owner *owner_;
    ContextLock *lock_;
    std::uint64_t memory_limit_;
    std::size_t backend_count_ = 0;
    board::Snapshot board_;
    board::Snapshot file_;
    std::deque<Processor> processors_;
    std::deque<DeviceBackend> backends_;
    std::vector<DeviceBackend *> by_memory_{nullptr};
};

} // namespace het::core
