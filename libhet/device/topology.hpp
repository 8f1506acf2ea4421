// SPDX-License-Identifier: MIT
// The processors of a context, and the engines' backends to them. The runtime's lock protects what
// can change; a backend's device, key and arena, and a processor's name, don't.
#pragma once

#include "base/work_queue.hpp"
#include "device/energy/meter.hpp"
#include "device/store/profile_file.hpp"
#include "engines/cpu/cluster.hpp"
#include "exec/device_queue.hpp"
#include "policy/load.hpp"
#include "sharing/reader.hpp"

namespace het::core {

struct Processor;

/// Where a job may run.
struct Target {
    Runtime *runtime = nullptr;
    Processor *processor = nullptr;
    DeviceBackend *backend = nullptr; ///< null: through any engine

    [[nodiscard]] DeviceBackend *first_backend() const;
};

/// A step of making ready that runs in the background.
enum class Stage : std::uint8_t { untouched, under_way, over };

/// One engine's way to one processor.
struct DeviceBackend {
    std::unique_ptr<Device> device;
    Processor *processor = nullptr;
    Target target;
    std::string key; ///< in the profile store
    Arena arena;     ///< its device is null if the backend works in the host's memory

    /// An OpenCL driver isn't loaded unasked for a processor that another engine reaches.
    bool only_if_named = false;

    Stage opening = Stage::untouched;
    Clock::time_point opening_since;
    Stage measuring = Stage::untouched;
    Failure broken;          ///< it didn't open, or was lost
    double start_credit = 0; ///< what jobs have lost because it wasn't open, in cost

    policy::DeviceProfile profile;
    bool profile_is_the_boards = false;
    bool profile_unsaved = false;
    bool start_unsaved = false;
    std::map<std::uint64_t, policy::History> histories; ///< as in Learned
    /// By the same keys as `histories`: how long the device has been busy with each kernel or kind
    /// of copy, in all and counted as commands end; and where known, what each draws above idle.
    std::map<std::uint64_t, Seconds> busy;
    std::map<std::uint64_t, Watts> added_power;
    std::array<policy::Load, 2> links; ///< by Direction

    std::array<std::unique_ptr<DeviceQueue>, 3> lanes; ///< by Command::Kind, once open
    WorkQueue builder;
    WorkQueue measurer;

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
    const char *source = "default"; ///< of the model in use; see het_device_info
    bool metered = false;           ///< its meter has been started
};

struct Processor {
    std::string name;
    std::size_t index = 0;
    std::vector<DeviceBackend *> backends; ///< the preferred one first
    std::string engines;                   ///< their names, fixed once all engines have been asked
    Target target;
    policy::EnergyModel energy;
    policy::Load load;
    LeaseGate gate;

    const cpu::Cluster *cluster = nullptr; ///< if it is some of the host's cores
    std::size_t pool = 0;                  ///< that runs its backends that aren't discrete
    std::once_flag surveyed;
    cpu::Surroundings surroundings; ///< of its cluster, once `surveyed`

    PowerRecord power;
    energy::Meter meter;
};

inline DeviceBackend *Target::first_backend() const {
    return backend != nullptr ? backend : processor->backends.front();
}

/// Where the program or a plan has put the task, if either has.
inline const DeviceBackend *bound_backend(const JobDesc &task) {
    return task.target != nullptr ? task.target->first_backend() : task.planned;
}

class Topology {
public:
    /// `lock` is the runtime's. No device holds more than `memory_limit` bytes.
    explicit Topology(Runtime *runtime, Mutex *lock = nullptr,
                      std::uint64_t memory_limit = UINT64_MAX)
        : runtime_(runtime), lock_(lock), memory_limit_(memory_limit) {}

    /// A backend to a new processor, or to the first that has the device's UUID.
    void add(std::unique_ptr<Device> device);
    /// A new processor, which is open already. `cluster` must outlive it.
    void add_cores(const cpu::Cluster &cluster, std::size_t pool);

    /// Takes from `profile data` what it has on the backends.
    void learn(ProfileData &profiles);
    /// What should be stored, which then counts as stored.
    [[nodiscard]] ProfileData take_news();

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
    [[nodiscard]] Target *find(std::string_view name);

    [[nodiscard]] std::deque<Processor> &processors() { return processors_; }
    [[nodiscard]] std::deque<DeviceBackend> &backends() { return backends_; }
    [[nodiscard]] std::size_t backend_count() const { return backend_count_; }
    [[nodiscard]] bool any_discrete() const { return owners_.size() > 1; }
    [[nodiscard]] DeviceBackend &owner(MemoryId memory) { return *owners_.at(memory); }

    /// For the end of a message: a line for each engine that failed to start.
    std::string left_out;

private:
    Processor &new_processor(const DeviceInfo &info);
    DeviceBackend &add_backend(Processor &processor, std::unique_ptr<Device> device);

    Runtime *runtime_;
    Mutex *lock_;
    std::uint64_t memory_limit_;
    std::size_t backend_count_ = 0;
    board::Snapshot board_;
    board::Snapshot file_;
    std::deque<Processor> processors_;
    std::deque<DeviceBackend> backends_;
    std::vector<DeviceBackend *> owners_{nullptr}; ///< by MemoryId
};

} // namespace het::core
