// SPDX-License-Identifier: MIT
#include "sensors.hpp"

#include "base/error.hpp"
#include "base/sysfs.hpp"
#include "log.hpp"
#include "policy/cost.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

namespace het::schedd {
namespace {

using namespace std::chrono_literals;
using core::Clock;
using core::read_value;
using core::Seconds;

/// This is two update intervals of NVML's counter.
constexpr auto budget_period = 200ms;
constexpr auto scan_period = 1s;
constexpr auto idle_period = 3s;

/// What all cores have spent on anything but idling.
Seconds busy_time(const std::filesystem::path &root) {
    std::ifstream stat(root / "proc/stat");
    std::string label;
    std::array<double, 7> ticks{}; // user, nice, system, idle, iowait, irq and softirq
    stat >> label;
    for (double &each : ticks) {
        stat >> each;
    }
    return Seconds((ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6]) /
                   static_cast<double>(sysconf(_SC_CLK_TCK)));
}

std::optional<Seconds> time_of(pid_t process) {
    clockid_t clock = 0;
    timespec time{};
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
        return std::nullopt;
    }
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// In a container, NVML may give pids of another namespace. Those that don't exist are left out.
std::vector<Readings::GpuProcess> processes_on(core::energy::Counter &gpu) {
    std::vector<Readings::GpuProcess> named;
    for (const auto &[pid, memory_bytes] : gpu.processes()) {
        if (std::string name = name_of_process(pid); !name.empty()) {
            named.push_back({pid, std::move(name), memory_bytes});
        }
    }
    return named;
}

} // namespace

bool on_battery(const std::filesystem::path &root) {
    return std::ranges::any_of(
        core::entries_of(root / "sys/class/power_supply"), [](const auto &supply) {
            // A mouse's battery has the scope "Device".
            return read_value<std::string>(supply / "type") == "Battery" &&
                   read_value<std::string>(supply / "scope") != "Device" &&
                   read_value<std::string>(supply / "status") == "Discharging";
        });
}

std::optional<double> hottest(const std::filesystem::path &root) {
    constexpr double hottest_believed = 200;
    std::optional<double> most;
    for (const auto &zone : core::entries_of(root / "sys/class/thermal")) {
        const double celsius = read_value<double>(zone / "temp").value_or(0) / 1000;
        if (celsius > most.value_or(0) && celsius < hottest_believed) {
            most = celsius;
        }
    }
    return most;
}

Sensors::Sensors(std::filesystem::path root)
    : root_(std::move(root)), thread_([this] { work(); }) {}

Sensors::~Sensors() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
}

void Sensors::watch(Watchlist list) {
    const std::scoped_lock lock(mutex_);
    if (list.active != list_.active || list.counters != list_.counters ||
        list.listed != list_.listed) {
        list_changed_ = true;
        changed_.notify_one();
    }
    list_ = std::move(list);
}

std::optional<Readings> Sensors::take() {
    if (!has_pending_) {
        return std::nullopt;
    }
    const std::scoped_lock lock(mutex_);
    has_pending_ = false;
    Readings result = pending_;
    pending_.windows.clear();
    return result;
}

void Sensors::read_meter(const Uuid &uuid, std::map<Uuid, Readings::Window> &windows) {
    const auto [found, is_new] = meters_.try_emplace(uuid);
    Meter &meter = found->second;
    if (is_new) {
        meter.counter =
            uuid == Uuid{} ? core::energy::open_rapl(root_) : core::energy::open_nvml(uuid);
    }
    if (!meter.counter || Clock::now() - meter.read_at < budget_period / 2) {
        return;
    }
    try {
        const core::Joules total = meter.counter->read();
        const auto now = Clock::now();
        auto samples = meter.counter->samples();
        if (!is_new) {
            const Seconds length = now - meter.read_at;
            const core::Joules energy = total - meter.total;
            if (samples.empty()) {
                samples.push_back({now, length, length, {energy.value / length.count()}});
            }
            windows[uuid] = {length, energy, meter.counter->utilisation(), std::move(samples),
                             processes_on(*meter.counter)};
        }
        meter.read_at = now;
        meter.total = total;
    } catch (const core::Error &error) {
        log(Level::warning, fmt::format("going on with a modelled power: {}", error.what()));
        meter.counter.reset();
    }
}

void Sensors::read_cores(const std::set<pid_t> &clients, Readings &readings) {
    const auto now = Clock::now();
    const Seconds busy = busy_time(root_);
    Seconds foreign = busy - std::exchange(busy_time_, busy);
    const bool first = counted_at_ == Clock::time_point{};
    const Seconds length = now - std::exchange(counted_at_, now);
    busy_cores_ = first ? 0 : foreign / length;
    std::map<pid_t, Seconds> times;
    for (const pid_t client : clients) {
        if (const auto time = time_of(client)) {
            // All of a new client's CPU time is counted in this interval.
            foreign -= *time - client_times_[client];
            times[client] = *time;
        }
    }
    client_times_ = std::move(times);
    readings.foreign_cores = first ? 0 : std::max(foreign / length, 0.0);
}

void Sensors::work() {
    Readings readings{.core_power =
                          core::policy::default_energy(HET_DEVICE_CPU, 1).states.back().power};
    std::unique_lock lock(mutex_);
    for (Clock::time_point scanned; !stopping_;) {
        const Watchlist list = list_;
        list_changed_ = false;
        lock.unlock();

        const auto now = Clock::now();
        const bool scans = now - scanned >= scan_period;
        if (scans) {
            scanned = now;
            readings.on_battery = on_battery(root_);
            readings.celsius = hottest(root_);
            readings.nodes = read_accel_nodes(root_);
            readings.processes = read_process_times(list.listed);
            read_cores(list.clients, readings);
        }
        std::erase_if(meters_,
                      [&](const auto &each) { return !list.counters.contains(each.first); });
        // NVML keeps its power samples for less than the idle period.
        auto next = scanned + (list.listed.empty() ? idle_period : scan_period);
        for (const auto &[uuid, budgeted] : list.counters) {
            if (scans || budgeted) {
                read_meter(uuid, readings.windows);
            }
            next = budgeted && list.active ? std::min(next, now + budget_period) : next;
        }

        if (const auto cores = readings.windows.find(Uuid{}); cores != readings.windows.end()) {
            // An idle package's power isn't all put down to the little work that there is.
            readings.core_power = {cores->second.energy.value / cores->second.length.count() /
                                   std::max(busy_cores_, 1.0)};
        }

        lock.lock();
        readings.windows.merge(pending_.windows);
        pending_ = readings;
        readings.windows.clear();
        has_pending_ = true;
        changed_.wait_until(lock, next, [this] { return stopping_ || list_changed_; });
    }
}

} // namespace het::schedd
