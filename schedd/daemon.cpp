// SPDX-License-Identifier: MIT
#include "daemon.hpp"

#include "base/urgency.hpp"
#include "driver.hpp"
#include "frequencies.hpp"
#include "log.hpp"
#include "machine.hpp"
#include "metrics.hpp"
#include "monitor.hpp"
#include "server.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

namespace het::schedd {
namespace {

using namespace std::chrono_literals;

/// The time between calls of account() while any program is connected.
constexpr auto active_period = 200ms;

sigset_t taken_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
        sigaddset(&signals, signal);
    }
    return signals;
}

std::string summary(const board::Snapshot &policy) {
    return fmt::format("time weight {}, energy weight {}, energy models {}", policy.weights.time,
                       policy.weights.energy, policy.devices.size());
}

unsigned core_count() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? CPU_COUNT(&allowed)
               : std::thread::hardware_concurrency();
}

class Daemon {
public:
    Daemon(Options options, const board::Config &config) : options_(std::move(options)) {
        apply(config);
        for (const Uuid &gpu : core::energy::nvml_gpus()) {
            machine_.add_gpu(gpu);
        }
        status_ = {.snapshot = config, .activity = monitor_.first_activity()};
        // Last, so that whoever waits for the board to appear can connect, and has all its jobs
        // counted.
        writer_ = std::make_unique<board::Writer>(folder_lock_, status_.snapshot, status_.activity);
        log(Level::info,
            fmt::format("serving {}: {}", folder_lock_.dir().native(), summary(config)));
    }

    void run() {
        for (int signal = 0; signal != SIGTERM && signal != SIGINT;) {
            if (signal == SIGHUP) {
                reload();
            }
            const auto now = Clock::now();
            if (const auto readings = sensors_.take()) {
                machine_.take(*readings);
            }
            auto next = machine_.decide(now);
            if (now >= next_account()) {
                account(now);
                next = machine_.decide(Clock::now()); // a budget may now hold work back
            }
            publish_policy();
            signal = server_.wait(std::min(next, next_account()));
        }
        log(Level::info, "stopping");
    }

private:
    [[nodiscard]] Clock::time_point next_account() const {
        return accounted_ + (machine_.active() || status_.usage.machine.clients != 0
                                 ? active_period
                                 : board::heartbeat_period);
    }

    /// Changes nothing if it throws.
    void apply(const board::Config &config) {
        if (config.metrics_port != (metrics_ ? metrics_->port() : 0)) {
            metrics_ =
                config.metrics_port != 0 ? std::make_unique<Metrics>(config.metrics_port) : nullptr;
        }
        server_.allow(config.rights);
        lowers_frequencies_ = config.lower_cpu_frequencies;
        machine_.configure(config);
    }

    void reload() {
        try {
            const auto config = read_config(options_);
            apply(config);
            publish_policy();
            log(Level::info, "reloaded: " + summary(config));
        } catch (const core::Error &error) {
            log(Level::error, fmt::format("keeping the old configuration: {}", error.what()));
        }
    }

    void publish_policy() {
        if (auto policy = machine_.take_policy()) {
            writer_->publish(*policy);
            status_.snapshot = std::move(*policy);
        }
    }

    void account(Clock::time_point now) {
        accounted_ = now;
        sensors_.watch(machine_.watchlist());
        machine_.account(now);
        frequencies_.set(lowers_frequencies_ ? machine_.pressure() : 0);
        if (auto reading = monitor_.take()) {
            auto &[time, activity, observation] = *reading;
            machine_.observe(observation, time);
            if (activity != status_.activity) {
                writer_->publish(activity);
                status_.activity = std::move(activity);
            }
        }
        if (auto usage = machine_.usage(); usage != status_.usage) {
            writer_->publish(usage);
            monitor_.publish(usage.programs);
            status_.usage = std::move(usage);
        }
        if (metrics_) {
            metrics_->publish(status_);
        }
        writer_->beat(now);
    }

    Options options_;
    /// First, so that a second instance touches nothing of the first one's.
    board::FolderLock folder_lock_{board::runtime_dir()};
    Frequencies frequencies_{options_.system_root, folder_lock_.dir() / "frequencies"};
    bool lowers_frequencies_ = false;
    /// Before any thread is started. A daemon with a folder of its own leaves the pins alone.
    Monitor monitor_{options_.probe, std::getenv("HET_RUNTIME_DIR") == nullptr};
    Sensors sensors_{options_.system_root};
    Machine machine_{core_count(), set_driver_share};
    Server server_{folder_lock_,
                   taken_signals(),
                   {[this](Client &client) { machine_.add(client); },
                    [this](Client &client) { machine_.remove(client); }}};
    std::unique_ptr<Metrics> metrics_;
    std::unique_ptr<board::Writer> writer_;
    board::Status status_; ///< as published
    Clock::time_point accounted_;
};

} // namespace

void hold_signals() {
    const auto signals = taken_signals();
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN); // losing the log is no reason to stop
}

board::Config read_config(const Options &options) {
    return options.config.empty() ? board::Config{} : board::load_config(options.config);
}

void serve(const Options &options, const board::Config &first) {
    // Each client takes three descriptors.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    Daemon daemon(options, first);
    // A device stands idle, or a request waits, for as long as this thread takes to wake.
    core::ask_for_short_slices();
    prctl(PR_SET_TIMERSLACK, 1000);
    daemon.run();
}

} // namespace het::schedd
