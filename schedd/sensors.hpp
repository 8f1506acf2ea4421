// SPDX-License-Identifier: MIT
#pragma once

#include "accel_nodes.hpp"
#include "device/energy/counter.hpp"
#include "processes.hpp"

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace het::schedd {

struct Watchlist {
    std::map<Uuid, bool> counters; ///< energy counters, and whether each has a budget
    std::set<pid_t> clients;       ///< whose work on the cores goes through leases
    std::set<pid_t> listed;        ///< whose CPU time is shown
    bool active = false;           ///< some program has work, so budgets need frequent readings

    friend bool operator==(const Watchlist &, const Watchlist &) = default;
};

struct Readings {
    struct GpuProcess {
        pid_t pid;
        std::string name;
        std::int64_t memory_bytes; ///< -1: unknown
    };
    /// A device's measurements since its previous window.
    struct Window {
        core::Seconds length;
        core::Joules energy;
        std::optional<double> utilisation;
        std::vector<core::PowerSample> samples;
        std::vector<GpuProcess> processes;
    };

    bool on_battery = false;
    std::optional<double> celsius;
    double foreign_cores = 0; ///< that processes other than the clients keep busy
    std::vector<AccelNode> nodes;
    std::map<Uuid, Window> windows;
    std::map<pid_t, ProcessTime> processes; ///< of those that are listed
    core::Watts core_power;                 ///< of each busy core
};

/// Whether the machine has a battery and runs on it. `root` is where /sys is.
bool on_battery(const std::filesystem::path &root);
/// Returns the temperature of the hottest thermal zone, in °C.
std::optional<double> hottest(const std::filesystem::path &root);

/// Reads the machine on a thread of its own, since a battery or a GPU takes milliseconds to answer.
class Sensors {
public:
    /// `root` is where /sys and /proc/stat are.
    explicit Sensors(std::filesystem::path root);
    Sensors(const Sensors &) = delete;
    Sensors &operator=(const Sensors &) = delete;
    ~Sensors();

    void watch(Watchlist list);
    /// Returns nothing if there are no new readings since the last call.
    std::optional<Readings> take();

private:
    struct Meter {
        std::unique_ptr<core::energy::Counter> counter; ///< null: it has none
        core::Clock::time_point read_at;
        core::Joules total;
    };

    void work();
    void read_meter(const Uuid &uuid, std::map<Uuid, Readings::Window> &windows);
    void read_cores(const std::set<pid_t> &clients, Readings &readings);

    // Only the thread uses these.
    std::filesystem::path root_;
    std::map<Uuid, Meter> meters_;
    std::map<pid_t, core::Seconds> client_times_;
    core::Seconds busy_time_{};
    double busy_cores_ = 0; ///< the mean number, in the last scan's period
    core::Clock::time_point counted_at_;

    std::atomic<bool> has_pending_{false};
    std::mutex mutex_; ///< protects the next four
    Watchlist list_;
    Readings pending_;
    bool list_changed_ = false;
    bool stopping_ = false;
    std::condition_variable changed_;
    std::jthread thread_;
};

} // namespace het::schedd
