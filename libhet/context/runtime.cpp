// SPDX-License-Identifier: MIT
#include "context/runtime.hpp"

#include "base/paths.hpp"
#include "exec/running_job.hpp"
#include "memory/tiers/cpu_job.hpp"

namespace het::core {
namespace {

/// For a counter that only the holder of the lock changes.
std::uint64_t count_up(std::atomic<std::uint64_t> &counter) {
    const auto before = counter.load(std::memory_order_relaxed);
    counter.store(before + 1, std::memory_order_relaxed);
    return before;
}

} // namespace

Runtime::Runtime(RuntimeOptions options)
    : options_(std::move(options)),
      trace_(options_.trace_dir.empty() ? nullptr : std::make_unique<Trace>(options_.trace_dir)),
      scheduler_(topology_, commands_, *this, options_.weights, submitted_) {
    options_.engine_options.plugin_symbol = plugin_symbol;
    options_.engine_options.plugin_dir = plugin_dir();
    numa::machine(); // read now, while a fork() waits for this thread
    add_cores();
    read_energy_file();
    {
        const Lock lock(mutex_);
        scheduler_.follow_board(Clock::now());
    }
    leases_.await_first_attempt();
    exit_hook_.emplace(ExitHook::Calls{[this] { return pending() != 0; },
                                       [this] {
                                           // The exit may come from a signal handler that has
                                           // interrupted the lock's holder.
                                           if (spin_until(std::chrono::milliseconds(10),
                                                          [this] { return mutex_.try_lock(); })) {
                                               const Lock lock(mutex_, std::adopt_lock);
                                               commands_.failures().print_unseen();
                                           }
                                       }});
}

Runtime::~Runtime() {
    const ResumeDuringExit resume;
    exit_hook_.reset();
    // Each step's threads may still need those of the later ones.
    closing_ = true;
    leases_.stop();
    {
        Lock lock(mutex_);
        progress_.wait(lock, [this] { return discovery_ != Stage::under_way; });
        discovery_ = Stage::over;
    }
    for (DeviceBackend &backend : topology_.backends()) {
        backend.measurer.stop();
    }
    discoverer_.stop();
    for (DeviceBackend &backend : topology_.backends()) {
        backend.builder.stop();
    }
    for (Processor &processor : topology_.processors()) {
        processor.meter.stop();
    }
    saver_.stop();
    batch_watcher_.stop();
    for (DeviceBackend &backend : topology_.backends()) {
        for (const auto &queue : backend.lanes) {
            if (queue) {
                queue->stop();
            }
        }
    }
    pools_->stop();
    commands_.failures().print_unseen();
}

/// With one device to choose from, a profile is of no use.
bool Runtime::has_choice(const Kernel *kernel) const {
    return kernel != nullptr && (!kernel->cpu_only() || options_.clusters.size() > 1);
}

void Runtime::require_threads(const Kernel *kernel) {
    if (kernel == nullptr) {
        return;
    }
    if ((has_choice(kernel) || cores_gate_ == nullptr) && !has_setup_thread_) {
        discoverer_.start();
        has_setup_thread_ = true;
    }
    pools_->start();
}

JobRef Runtime::submit(const JobDesc &task, std::span<Job *const> after, bool internal) {
    require_threads(task.kernel.get());
    if (has_choice(task.kernel.get())) {
        recall();
    }
    const auto templ = std::make_shared<LaunchTemplate>(task);
    JobRef job = templ->make_job(values_of(task.args));
    job->internal = internal;
    if (!internal) {
        wait_for_room();
    }
    Lock lock(mutex_);
    return start(std::move(job), after, lock);
}

JobRef Runtime::submit_and_keep(const JobDesc &task, std::span<Job *const> after,
                                std::string_view key, std::weak_ptr<const Kernel> named) {
    require_threads(task.kernel.get());
    if (has_choice(task.kernel.get())) {
        recall();
    }
    auto templ = std::make_shared<LaunchTemplate>(task);
    const auto values = values_of(task.args);
    wait_for_room();
    Lock lock(mutex_);
    return start(templates_.add(key, std::move(templ), std::move(named)).make_job(values), after,
                 lock);
}

JobRef Runtime::submit_like(std::string_view key, std::span<const Value> values,
                            std::span<Job *const> after) {
    wait_for_room();
    Lock lock(mutex_);
    LaunchTemplate *const templ = templates_.find(key);
    return templ != nullptr ? start(templ->make_job(values), after, lock) : JobRef();
}

JobRef Runtime::start(JobRef job, std::span<Job *const> after, Lock &lock) {
    enter(*job, after);
    if (job->blockers == 0 || job->host_access) {
        Deferred deferred;
        settle(deferred, false);
        lock.unlock();
        run_deferred(deferred);
    }
    return job;
}

void Runtime::adopt(Job &job) {
    LaunchTemplate &templ = *job.templ;
    templ.hold(job);
    const JobDesc &task = templ.pattern;
    job.references.store(2, std::memory_order_relaxed); // the caller's and the runtime's
    job.runtime = this;
    job.host_access = !task.kernel;
    job.serial = count_up(submitted_);
    if (!job.internal) {
        count_up(accepted_);
    }
    if (const auto &deadline = task.deadline ? task.deadline : options_.deadline) {
        job.due = Clock::now() + policy::Load::ticks(*deadline);
    }
    if (templ.record == nullptr && task.kernel) {
        templ.record = &catalog_.record_of(task.kernel);
        templ.has_choice = has_choice(task.kernel.get());
    }
    if (templ.has_choice) {
        save_when_due();
    }
    batches_.classify(templ);
    if (templ.native == nullptr) {
        commands_.expect(job);
    }
}

void Runtime::enter(Job &job, std::span<Job *const> after) {
    adopt(job);
    if (workload_) {
        workload_->add(job, after);
    }
    if (!trace_) {
        link(job, after, nullptr);
    } else {
        std::vector<std::uint64_t> serials;
        link(job, after, &serials);
        for (const std::uint64_t earlier : serials) {
            trace_->depend(earlier, job.serial);
        }
    }
    if (job.blockers == 0) {
        ready_.push_back(&job);
    }
}

void Runtime::settle(Deferred &deferred, bool room) {
    commands_.advance(deferred, ready_);
    do {
        // What a job submits goes first, so that few of those that wait for their own pile up.
        batches_.take(ready_, RunningJob::innermost() != nullptr);
        if (ready_.empty() && !room) {
            break;
        }
        if (UsageCounters::watched()) {
            UsageCounters::note_ready(ready_);
        }
        scheduler_.dispatch(ready_, std::exchange(room, false));
        for (Job *job : scheduler_.take_refused_sequences()) {
            submit_members(*job);
        }
        // A command that is skipped ends at once, and leaves room.
        room = commands_.advance(deferred, ready_);
    } while (room || !ready_.empty());
    request_workers(deferred);
}

void Runtime::issued(std::span<Command *const> commands, const std::shared_ptr<Fence> &fence,
                     Deferred &deferred) {
    const Lock lock(mutex_);
    for (Command *command : commands) {
        commands_.issued(*command, fence);
    }
    settle(deferred, false);
}

void Runtime::ran(std::span<Command *const> commands, const Outcome &outcome, Deferred &deferred) {
    const Lock lock(mutex_);
    for (Command *command : commands) {
        commands_.ran(*command, outcome);
    }
    settle(deferred, true);
}

void Runtime::run_deferred(Deferred &deferred) {
    // Issuing one command can bring on more.
    while (!deferred.empty()) {
        for (Command *command : deferred.for_pools) {
            command->backend->processor->meter.wake();
            cpu::Pool &pool = (*pools_)[command->backend->processor->pool];
            pool.launches.fetch_add(1, std::memory_order_relaxed);
            pool.push([this, command] { run_on_pool(*command); });
        }
        deferred.for_pools.clear();
        if (deferred.workers != 0) {
            (*pools_)[0].push([this] { run_batches(); }, std::exchange(deferred.workers, 0));
        }
        if (deferred.to_wake.empty()) {
            announce(deferred);
            continue;
        }
        DeviceQueue *const queue = deferred.to_wake.front();
        deferred.to_wake.erase(deferred.to_wake.begin());
        queue->wake(deferred);
    }
}

void Runtime::run_on_pool(Command &command) {
    cpu::Pool &pool = (*pools_)[command.backend->processor->pool];
    Outcome outcome;
    const auto begin = trace_ ? Clock::now() : Clock::time_point();
    try {
        // A built-in on PoCL waits for the pool, whose other tasks an exit may be holding.
        const bool builtin = command.job->detail->kernel->builtin != Builtin::none &&
                             command.backend->processor->backends.front() == command.backend;
        const Section section(builtin ? Section::command : Section::user);
        const tiers::CpuJob<Arg> warm(command.args);
        outcome = command.backend->processor->gate.joined()
                      ? run_in_pieces(command, command.bind())
                      : run_piece(command, command.bind(), {});
    } catch (...) {
        outcome.error = to_failure(current_error());
    }
    if (trace_) {
        outcome.stamp = {begin, Clock::now(), gettid()};
    }
    pool.launches.fetch_sub(1, std::memory_order_relaxed);
    Deferred deferred;
    ran(std::array{&command}, outcome, deferred);
    run_deferred(deferred);
}

void Runtime::announce(Deferred &deferred) {
    if (deferred.to_announce.empty()) {
        return;
    }
    // Whoever sees a job done may count on its kernel and buffers having been let go.
    for (Job *job : deferred.to_announce) {
        job->detail.reset();
    }
    deferred.garbage.clear();
    std::uint64_t count = 0;
    for (Job *job : deferred.to_announce) {
        const JobRef last = JobRef::adopt(job);
        count += job->internal ? 0 : 1;
        mark_done(*job);
    }
    deferred.to_announce.clear();
    // Sequentially consistent, as is a sleeper's counting itself before it looks at what is
    // pending.
    const std::uint64_t gone = announced_ += count;
    if (sleepers_ == 0) {
        return;
    }
    const std::uint64_t left = accepted_.load(std::memory_order_relaxed) - gone;
    if (left == 0 || (left < HET_MAX_PENDING && left + count >= HET_MAX_PENDING)) {
        ++drained_;
        wake_sleepers(drained_);
    }
}

Share Runtime::share_in_batch(const Job &job) {
    const Lock lock(mutex_);
    const DeviceBackend &cores = topology_.backends().front();
    const policy::EnergyModel &energy = cores.processor->energy;
    const Seconds time(job.seconds);
    return {.backend = &cores,
            .fraction = 1,
            .run = time,
            .joules = policy::energy_of({.occupancy = 1.0 / cores.info().units, .energy = &energy},
                                        time, 0),
            .energy_origin = energy.origin};
}

void Runtime::close() {
    const ResumeDuringExit resume;
    wait_all();
    closing_ = true;
    counters_.flush();
    save();
    if (workload_) {
        const Lock lock(mutex_);
        std::exchange(workload_, nullptr)->write();
    }
    {
        const Lock lock(mutex_);
        leases_.describe(); // with the energy models as they have been fitted by now
    }
    if (trace_) {
        try {
            const Lock lock(mutex_);
            trace_->write();
        } catch (const Error &) { // NOLINT(bugprone-empty-catch)
            // No one is left to tell. The file is then not a whole trace, which its reader sees.
        }
    }
}

} // namespace het::core
