// SPDX-License-Identifier: MIT
#pragma once

#include "base/section.hpp"
#include "device/store/profile_store.hpp"
#include "engines/cpu/pools.hpp"
#include "exec/batch_queue.hpp"
#include "exec/event_descriptors.hpp"
#include "graph/template_cache.hpp"
#include "memory/tiers/tiers.hpp"
#include "observe/workload_writer.hpp"
#include "replay/recorder.hpp"
#include "replay/replay_plan.hpp"
#include "sched/scheduler.hpp"
#include "sharing/lease_client.hpp"

namespace het::core {

class RunningJob;

struct RuntimeOptions {
    std::vector<std::string> engines; ///< in order of preference
    bool engines_chosen = false;      ///< by the user, who then wants to hear if one is missing
    unsigned cpu_threads = 1;
    /// The host's cores, the fastest first. Empty: those that this process may use.
    std::vector<cpu::Cluster> clusters;
    std::optional<policy::Weights> weights;
    std::optional<Seconds> deadline;
    bool checks_all = false; ///< HET_CONTEXT_CHECK
    policy::Terms terms;
    /// From `het exec`; they hold whatever the program asks for.
    std::optional<policy::Class> imposed_class;
    std::optional<unsigned> imposed_weight;
    std::uint64_t device_memory_bytes = UINT64_MAX; ///< the most to hold on each
    std::filesystem::path store;                    ///< empty: nothing is kept
    Seconds save_every{30};
    std::filesystem::path trace_dir;   ///< empty: no trace
    std::filesystem::path record_dir;  ///< empty: no journal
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
class Runtime final : DeviceQueue::Listener, Preparation {
public:
    explicit Runtime(RuntimeOptions options);
    ~Runtime();

    JobRef submit(const JobDesc &task, std::span<Job *const> after = {}, bool internal = false);
    /// A job like one whose template was kept under `key`. Null if there is none.
    JobRef submit_like(std::string_view key, std::span<const Value> values,
                       std::span<Job *const> after);
    /// `named` is the kernel whose address is in `key`.
    JobRef submit_and_keep(const JobDesc &task, std::span<Job *const> after, std::string_view key,
                           std::weak_ptr<const Kernel> named);
    /// `buffers` take the places of the recording's. Returns the job that ends the replay.
    JobRef replay(Graph &graph, std::span<Buffer *const> buffers, std::span<Job *const> after);

    /// A job that does nothing, and ends only once it is kept.
    JobRef promise();
    void keep(Job &promised, Failure failure);

    /// Each returns false at `limit`, and runs jobs meanwhile only if there is none.
    bool wait(Job &job, Clock::time_point limit = never);
    bool wait_all(Clock::time_point limit = never);
    /// See FailureLog::take().
    std::optional<Error> take_failure();
    /// Returns false if it is too late.
    bool cancel(Job &job);
    /// Waits for all jobs and stores what was learned. Buffers can still be brought to the host.
    void close();

    std::vector<Target *> devices();
    Target &find_device(std::string_view name);
    /// With `anew`, it is measured even if it has a profile.
    void open(const Target &target, bool anew = false);
    void describe(const Target &target, het_device_info &info);
    std::vector<Explanation> explain(const JobDesc &task);
    /// For a job that is done, and went by batch.
    Share share_in_batch(const Job &job);

    /// Either may be left as it is.
    void set_terms(std::optional<policy::Class> priority, std::optional<unsigned> weight);

    std::optional<std::string> take_warning();

    // For `het sim`: export.cpp and follow.cpp.
    std::string platform_text();
    policy::Schedule read_plan(const Recording &recording, const std::string &path);

    const Lineage lineage = Lineage::watch();
    Recorder &recorder() { return recorder_; }
    EventDescriptors &watchers() { return watchers_; }
    tiers::Tiers &tiers() { return tiers_; }

private:
    using Lock = std::unique_lock<Mutex>;

    /// A job that is only priced.
    class Trial {
    public:
        Trial(Runtime &runtime, const JobDesc &task);
        [[nodiscard]] Job &job() const { return *job_; }

    private:
        LaunchTemplate form_;
        JobRef job_;
    };

    /// While a job waits, it lays no claim to its cores, and lends its class to the context that it
    /// waits for.
    class PriorityInheritance {
    public:
        explicit PriorityInheritance(Runtime &awaited);
        PriorityInheritance(const PriorityInheritance &) = delete;
        PriorityInheritance &operator=(const PriorityInheritance &) = delete;
        ~PriorityInheritance();

    private:
        const RunningJob *job_; ///< null if there is none, or no daemon
        Runtime &borrower_;
        policy::Class priority_{};
    };

    // RunningJob jobs: runtime.cpp.
    [[nodiscard]] bool has_choice(const Kernel *kernel) const;
    /// Starts the threads that a job can't do without, or throws EAGAIN. All others are optional.
    void require_threads(const Kernel *kernel);
    JobRef start(JobRef job, std::span<Job *const> after, Lock &lock);
    /// Makes a new job the runtime's, without giving it a place in the graph.
    void adopt(Job &job);
    void enter(Job &job, std::span<Job *const> after);
    void issued(std::span<Command *const> commands, const std::shared_ptr<Fence> &fence,
                Deferred &deferred) override;
    void ran(std::span<Command *const> commands, const Outcome &outcome,
             Deferred &deferred) override;
    void run_deferred(Deferred &deferred) override;
    void settle(Deferred &deferred, bool room);
    void run_on_pool(Command &command);
    void announce(Deferred &deferred);

    // RunningJob batches: workers.cpp.
    void request_workers(Deferred &deferred);
    bool run_batch(Batch &batch, Lock &lock, Deferred &deferred);
    void run_batches();
    void run_one_batch();
    void watch_batches();

    // LeaseClient devices with other programs: leased.cpp.
    void join_daemon() override { leases_.start(); }
    void report_demand();
    void follow_leases();
    LeaseGate::Pass pass_to_cores(const Processor &cores, unsigned wanted);
    Outcome run_piece(Command &command, const Launch &launch, const LeaseGate::Pass &pass);
    Outcome run_in_pieces(Command &command, Launch launch);

    // Waiting, and not waiting any longer: waiting.cpp.
    [[nodiscard]] std::uint64_t pending() const {
        const std::uint64_t gone = announced_;
        return accepted_.load(std::memory_order_relaxed) - gone;
    }
    void wait_for_room();
    void leave_batch(const Job *awaited);
    bool help();
    template <class Done, class Sleep>
    bool wait_until(Clock::time_point limit, const Done &done, const Sleep &sleep);
    template <class Done> bool wait_for_progress(Clock::time_point limit, const Done &done);
    void await(Lock &lock, const std::function<bool()> &done);
    void mark_done(Job &job);

    // Recorded graphs: replay.cpp.
    PlanInput input(const Recording &recording);
    void plan_when_due(Graph &graph, std::span<Buffer *const> buffers);
    void submit_members(Job &fused);

    // Making devices ready: setup.cpp.
    [[nodiscard]] bool discovered() const override { return discovery_ == Stage::over; }
    void discover() override;
    void build(const Candidate &candidate, const JobDesc &task) override;
    void measure(DeviceBackend &backend) override;
    void start_opening(DeviceBackend &backend);
    void find_engines();
    void open_backend(DeviceBackend &backend);
    void measure_backend(DeviceBackend &backend);
    double measure_both_ways(const Target &target); // in export.cpp
    void add_cores();
    void await_discovery(Lock &lock);
    std::vector<std::pair<Candidate, Seconds>> prepare_all(const Job &job, Lock &lock,
                                                           bool in_full);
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
    std::unique_ptr<Trace> trace_;
    std::unique_ptr<WorkloadWriter> workload_ =
        options_.record_dir.empty() ? nullptr
                                    : std::make_unique<WorkloadWriter>(options_.record_dir);

    alignas(64) Mutex mutex_;
    std::atomic<std::uint64_t> submitted_{0}; ///< changes under the lock, as does the next
    std::atomic<std::uint64_t> accepted_{0};  ///< of those, the program's
    unsigned idle_workers_ = 0;               ///< that will look for a batch before they do else
    unsigned batches_running_ = 0;            ///< or waiting at the gate
    unsigned trains_unjoined_ = 0;
    bool watching_trains_ = false;
    Jobs ready_;
    Topology topology_{this, &mutex_, options_.device_memory_bytes};
    Catalog catalog_;
    TemplateCache templates_;
    UsageCounters counters_{mutex_};
    Commands commands_{topology_, trace_.get(), counters_, options_.checks_all};
    BatchQueue batches_{topology_, commands_, trace_.get()};
    Scheduler scheduler_;
    LeaseClient leases_{
        topology_,
        mutex_,
        options_.terms,
        {[this] { follow_leases(); }, [this](std::string text) { warn(std::move(text)); }}};
    Stage discovery_ = Stage::untouched;
    std::condition_variable_any progress_; ///< of any preparation
    ProfileData stored_;                   ///< on devices that haven't been found
    std::deque<std::string> warnings_;
    Clock::time_point next_save_ = never;

    std::once_flag recall_once_;
    std::atomic<bool> recalled_{false};
    /// Taken before mutex_; close() waits on it for a save that is under way.
    std::mutex save_mutex_;
    ProfileStore store_{options_.store, [this](std::string text) { warn(std::move(text)); }};
    std::atomic<bool> closing_{false};

    /// Lanes that a waiting thread can drive; entries are written before the count is raised.
    std::array<DeviceQueue *, std::size_t{3} * max_memories> polled_queues_{};
    std::atomic<std::size_t> polled_count_{0};

    alignas(64) std::atomic<std::uint64_t> announced_{0}; ///< of the program's jobs
    std::atomic<unsigned> sleepers_{0};                   ///< that wait for fewer to be pending
    Futex drained_{0};                                    ///< they sleep on it

    alignas(64) std::unique_ptr<cpu::Pools> pools_;
    const LeaseGate *cores_gate_ = nullptr; ///< of the first pool
    Recorder recorder_;
    EventDescriptors watchers_;
    tiers::Tiers tiers_;
    WorkQueue discoverer_; ///< also does the setup of a backend that gets no thread of its own
    WorkQueue saver_;
    WorkQueue batch_watcher_;
    std::atomic<bool> has_setup_thread_{false};
    std::optional<ExitHook> exit_hook_;
};

} // namespace het::core
