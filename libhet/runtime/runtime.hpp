// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/pools.hpp"
#include "profile/keeper.hpp"
#include "runtime/scheduler.hpp"

namespace het::core {

struct RuntimeOptions {
    std::vector<std::string> engines; ///< in order of preference
    bool engines_chosen = false;      ///< by the user, who then wants to hear if one is missing
    unsigned cpu_threads = 1;
    /// The host's cores, the fastest first. Empty: those that this process may use.
    std::vector<cpu::Cluster> clusters;
    std::optional<policy::Weights> weights;
    std::optional<Seconds> deadline;
    std::filesystem::path store; ///< empty: nothing is kept
    Seconds save_every{30};
    std::filesystem::path energy_file; ///< empty: there is none
    std::filesystem::path system_root; ///< where /sys is; empty: ask neither it nor NVML of energy
    EngineOptions engine_options;
    /// Adds devices that come from no plug-in.
    std::function<void(Devices &)> more_devices;
};

/// A context: it owns the devices, the lock and the threads, and ties the other parts together.
///
/// One lock protects graph, validity, queue and profiles. Nothing slow happens under it: it is
/// dropped before any command, compiler, allocator of device memory or program's function is
/// called.
class Runtime final : Lane::Listener, Preparation {
public:
    explicit Runtime(RuntimeOptions options);
    ~Runtime();

    std::shared_ptr<Job> submit(std::unique_ptr<Request> request,
                                std::span<const std::shared_ptr<Job>> after = {},
                                bool internal = false);
    void wait(Job &job);
    /// Returns the first job that has failed since the last call.
    std::shared_ptr<Job> wait_all();
    /// Waits for all jobs and stores what was learned. Buffers can still be brought to the host.
    void close();

    std::vector<Target *> devices();
    Target &find_device(std::string_view name);
    /// With `anew`, it is measured even if it has a profile.
    void open(const Target &target, bool anew = false);
    void describe(const Target &target, het_device_info &info);
    std::vector<Verdict> explain(std::unique_ptr<Request> request);

    std::optional<std::string> take_warning();

private:
    using Lock = std::unique_lock<std::mutex>;

    // Running jobs: runtime.cpp.
    void issued(Op &op, std::shared_ptr<Fence> fence, Effects &effects) override;
    void ran(Op &op, Outcome outcome, Effects &effects) override;
    void carry_out(Effects &effects) override;
    void settle(Effects &effects, bool room);
    void run_on_pool(Op &op);
    void announce(Job &job);
    bool help();
    template <class Done> void wait_until(const Done &done);

    // Making devices ready: setup.cpp.
    [[nodiscard]] bool discovered() const override { return discovery_ == Stage::over; }
    void discover() override;
    void build(const Offer &offer, const Request &request) override;
    void measure(Route &route) override;
    void start_opening(Route &route);
    void find_engines();
    void open_route(Route &route);
    void measure_route(Route &route);
    void add_cores();
    void await_discovery(Lock &lock);
    void prepared(Lock &lock);
    void warn(std::string text);

    // Learning that outlasts a job: learning.cpp.
    void recall();
    void save_when_due();
    void save();
    void read_energy_file();
    void read_kernel_model(Processor &processor);
    void start_meter(Processor &processor);
    void take_window(Processor &processor, policy::Window window);

    RuntimeOptions options_;

    std::mutex mutex_;
    Topology topology_{this};
    Catalog catalog_;
    Commands commands_{topology_};
    Scheduler scheduler_;
    Jobs ready_;
    std::uint64_t next_serial_ = 0;
    Stage discovery_ = Stage::untouched;
    std::condition_variable progress_; ///< of any preparation
    Knowledge stored_;                 ///< on devices that haven't been found
    std::deque<std::string> warnings_;
    Clock::time_point next_save_ = Clock::time_point::max();

    std::once_flag recall_once_;
    std::atomic<bool> recalled_{false};
    std::mutex
        save_mutex_; ///< taken before mutex_; close() waits on it for a save that is under way
    Keeper keeper_{options_.store, [this](std::string text) { warn(std::move(text)); }};
    std::atomic<bool> closing_{false};
    std::atomic<std::size_t> pending_{0};

    /// Lanes that a waiting thread can drive; entries are written before the count is raised.
    std::array<Lane *, std::size_t{3} * max_memories> polled_lanes_{};
    std::atomic<std::size_t> polled_count_{0};

    std::mutex sleep_mutex_; ///< orders a waiter's going to sleep against its waking
    std::condition_variable awake_;

    std::unique_ptr<cpu::Pools> pools_;
    Chores discoverer_;
    Chores saver_;
};

} // namespace het::core
