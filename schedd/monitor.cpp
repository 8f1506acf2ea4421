// SPDX-License-Identifier: MIT
#include "monitor.hpp"

#include "base/sysfs.hpp"
#include "base/text.hpp"
#include "log.hpp"
#include "sharing/program.hpp"

#include <bpf/libbpf.h>

#include <fmt/core.h>
#include <het/het.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <condition_variable>
#include <functional>
#include <utility>

namespace het::schedd {
namespace {

namespace board = core::board;

constexpr std::array fields{
    std::pair{"jobs_submitted", &het_counts::jobs_submitted},
    std::pair{"jobs_completed", &het_counts::jobs_completed},
    std::pair{"jobs_failed", &het_counts::jobs_failed},
    std::pair{"busy_ns", &het_counts::busy_ns},
    std::pair{"bytes_up", &het_counts::bytes_up},
    std::pair{"bytes_down", &het_counts::bytes_down},
    std::pair{"up_ns", &het_counts::up_ns},
    std::pair{"down_ns", &het_counts::down_ns},
    std::pair{"copies_failed", &het_counts::copies_failed},
    std::pair{"faults", &het_counts::faults},
    std::pair{"interrupts", &het_counts::interrupts},
    std::pair{"resets", &het_counts::resets},
    std::pair{"energy_uj", &het_counts::energy_uj},
};
static_assert((fields.size() + (std::size_t{2} * HET_BUCKETS)) * sizeof(__u64) ==
                  sizeof(het_counts),
              "a counter has no name");

std::string accel_name(unsigned minor) { return fmt::format("accel{}", minor); }

bool is_engine(const std::string &name) {
    return board::valid_name(name) && !name.starts_with("accel");
}

core::Seconds seconds(std::uint64_t ns) { return core::Seconds(static_cast<double>(ns) / 1e9); }

/// Adds up the rows of each process and device.
void write_programs(const bpf::Probe &probe, const std::vector<board::ProgramUse> &rows) {
    const auto whole = [](double value) {
        return static_cast<__u64>(std::clamp(value, 0.0, 1e19));
    };
    std::map<std::pair<std::uint32_t, std::string_view>, het_program_use> sums;
    for (const board::ProgramUse &row : rows) {
        het_program_use &sum = sums[{row.pid, board::text_of(row.device)}];
        board::text_of(row.name).copy(sum.name, sizeof sum.name - 1);
        sum.program = row.program;
        sum.governed = row.governed() ? 1 : 0;
        sum.launches += row.launches;
        sum.busy_ns += whole(row.busy_s * 1e9);
        sum.memory_bytes += std::max<std::int64_t>(row.memory_bytes, 0);
        sum.energy_uj += whole(row.joules * 1e6);
        sum.cpu_ns = whole(row.cpu_s * 1e9);
        sum.cpu_energy_uj = whole(row.cpu_joules * 1e6);
    }
    for (const auto &[which, sum] : sums) {
        het_process_key key{.pid = which.first};
        which.second.copy(key.device, sizeof key.device - 1);
        probe.set_program(key, sum);
    }
}

bool driver_is_loaded() {
    return core::read_value<std::string>("/sys/module/het/initstate") == "live";
}

bool in_first_pid_namespace() {
    constexpr ino_t first = 0xEFFFFFFC; // the kernel's PROC_PID_INIT_INO
    struct stat own{};
    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == first;
}

/// The kernel requires CAP_SYS_ADMIN to attach to uprobes. Nothing else here needs it.
void drop_admin() {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    if (syscall(SYS_capget, &header, sets.data()) == 0) {
        sets[0].effective &= ~(1U << CAP_SYS_ADMIN);
        sets[0].permitted &= ~(1U << CAP_SYS_ADMIN);
        syscall(SYS_capset, &header, sets.data());
    }
}

} // namespace

std::vector<board::Counter> name_counters(const Totals &all) {
    std::vector<board::Counter> counters;
    const auto add = [&](const std::string &device, const het_counts &totals) {
        if (counters.size() + fields.size() <= board::max_counters) {
            for (const auto &[name, field] : fields) {
                counters.push_back({device, name, totals.*field});
            }
        }
    };
    for (const auto &[minor, totals] : all.driver) {
        add(accel_name(minor), totals);
    }
    for (const auto &[name, totals] : all.engines) {
        if (is_engine(name)) {
            add(name, totals);
        }
    }
    return counters;
}

Observation observation_of(const Totals &all) {
    Observation observation;
    for (const auto &[minor, totals] : all.driver) {
        observation[accel_name(minor)].busy = seconds(totals.busy_ns);
    }
    for (const auto &[name, totals] : all.engines) {
        // /proc/stat already covers all load on the cores.
        if (is_engine(name) && !name.starts_with("cpu")) {
            observation[name].busy = seconds(totals.busy_ns);
        }
    }
    for (const auto &[key, totals] : all.processes) {
        if (const auto found = observation.find(key.device); found != observation.end()) {
            found->second.processes[static_cast<pid_t>(key.pid)] = seconds(totals.busy_ns);
        }
    }
    return observation;
}

Monitor::Monitor(bool attach, bool pins) {
    libbpf_set_print(nullptr); // the exception names the cause in one line
    std::string watched;
    std::string failed;
    const auto attempt = [&](const char *what, const std::function<void()> &action) {
        try {
            action();
            core::append_item(watched, what);
        } catch (const std::system_error &error) {
            failed += fmt::format("{}{} ({})", failed.empty() ? "" : "; ", what, error.what());
        }
    };
    if (attach) {
        tried_driver_ = driver_is_loaded();
        if (tried_driver_) {
            attempt("het.ko", [&] {
                probe_.attach_driver();
                driver_attached_ = true;
            });
        }
        // The daemon's own. It never opens a file that a client names.
        const auto libhet = board::library_of(reinterpret_cast<void *>(&het_version));
        attempt("libhet and the shim",
                [&] { probe_.attach_libraries({libhet, board::shim_beside(libhet)}); });
    }
    attached_ = !watched.empty();
    if (attached_) {
        log(Level::info, "BPF counters watch " + watched);
    }
    if (attached_ && pins) {
        attempt("pinned maps", [&] { probe_.pin("/sys/fs/bpf/het"); });
    }
    if (!failed.empty()) {
        log(Level::warning,
            attached_ ? "going on without " + failed
                      : "going on without BPF counters, from what programs report: " + failed);
    }
    drop_admin();
    first_activity_ = {.probe_attached = attached_, .driver_attached = driver_attached_};
    if (attached_) {
        thread_ = std::jthread([this](const std::stop_token &stop) { work(stop); });
    }
}

std::optional<Monitor::Reading> Monitor::take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(latest_, std::nullopt);
}

void Monitor::publish(const std::vector<board::ProgramUse> &programs) {
    if (attached_) {
        const std::scoped_lock lock(mutex_);
        programs_ = programs;
    }
}

void Monitor::attach_late_driver() {
    if (tried_driver_ || !driver_is_loaded()) {
        return;
    }
    tried_driver_ = true;
    try {
        probe_.attach_driver();
        driver_attached_ = true;
        log(Level::info, "BPF counters watch het.ko");
    } catch (const std::system_error &error) {
        log(Level::warning, fmt::format("going on without het.ko ({})", error.what()));
    }
}

void Monitor::work(const std::stop_token &stop) {
    // The maps have the pids of the first namespace, and clients' credentials those of this one.
    const bool same_pids = in_first_pid_namespace();
    std::condition_variable_any stopping;
    Totals all;
    for (core::Seconds busy_before{}; !stop.stop_requested();) {
        attach_late_driver();
        const auto now = core::Clock::now();
        all.driver = probe_.devices();
        all.engines = probe_.engines();
        core::Seconds busy{};
        for (const auto &[name, observed] : observation_of({all.driver, all.engines})) {
            busy += observed.busy;
        }
        if (same_pids && std::exchange(busy_before, busy) != busy) {
            all.processes = probe_.processes();
        }
        Reading reading{now, {true, driver_attached_, name_counters(all)}, observation_of(all)};
        std::unique_lock lock(mutex_);
        latest_ = std::move(reading);
        const auto programs = std::exchange(programs_, {});
        lock.unlock();
        write_programs(probe_, programs);
        lock.lock();
        stopping.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    }
}

} // namespace het::schedd
