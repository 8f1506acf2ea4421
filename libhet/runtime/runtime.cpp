// SPDX-License-Identifier: MIT
#include "runtime/runtime.hpp"

#include "base/paths.hpp"
#include "memory/tiers/cpu_job.hpp"
#include "runtime/running.hpp"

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
    sharing_.await_first_attempt();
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
    sharing_.stop();
    {
        Lock lock(mutex_);
        progress_.wait(lock, [this] { return discovery_ != Stage::under_way; });
        discovery_ = Stage::over;
    }
    for (Route &route : topology_.routes()) {
        route.measurer.stop();
    }
    discoverer_.stop();
    for (Route &route : topology_.routes()) {
        route.builder.stop();
    }
    for (Processor &processor : topology_.processors()) {
        processor.meter.stop();
    }
    saver_.stop();
    train_watcher_.stop();
    for (Route &route : topology_.routes()) {
        for (const auto &lane : route.lanes) {
            if (lane) {
                lane->stop();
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

JobRef Runtime::submit(const Task &task, std::span<Job *const> after, bool internal) {
    require_threads(task.kernel.get());
    if (has_choice(task.kernel.get())) {
        recall();
    }
    const auto form = std::make_shared<Form>(task);
    JobRef job = form->make_job(values_of(task.args));
    job->internal = internal;
    if (!internal) {
        wait_for_room();
    }
    Lock lock(mutex_);
    return start(std::move(job), after, lock);
}

JobRef Runtime::submit_and_keep(const Task &task, std::span<Job *const> after, std::string_view key,
                                std::weak_ptr<const Kernel> named) {
    require_threads(task.kernel.get());
    if (has_choice(task.kernel.get())) {
        recall();
    }
    auto form = std::make_shared<Form>(task);
    const auto values = values_of(task.args);
    wait_for_room();
    Lock lock(mutex_);
    return start(forms_.add(key, std::move(form), std::move(named)).make_job(values), after, lock);
}

JobRef Runtime::submit_like(std::string_view key, std::span<const Value> values,
                            std::span<Job *const> after) {
    wait_for_room();
    Lock lock(mutex_);
    Form *const form = forms_.find(key);
    return form != nullptr ? start(form->make_job(values), after, lock) : JobRef();
}

JobRef Runtime::start(JobRef job, std::span<Job *const> after, Lock &lock) {
    enter(*job, after);
    if (job->blockers == 0 || job->host_access) {
        Effects effects;
        settle(effects, false);
        lock.unlock();
        carry_out(effects);
    }
    return job;
}

void Runtime::adopt(Job &job) {
    Form &form = *job.form;
    form.hold(job);
    const Task &task = form.pattern;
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
    if (form.record == nullptr && task.kernel) {
        form.record = &catalog_.record_of(task.kernel);
        form.has_choice = has_choice(task.kernel.get());
    }
    if (form.has_choice) {
        save_when_due();
    }
    express_.classify(form);
    if (form.native == nullptr) {
        commands_.expect(job);
    }
}

void Runtime::enter(Job &job, std::span<Job *const> after) {
    adopt(job);
    if (journal_) {
        journal_->add(job, after);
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

void Runtime::settle(Effects &effects, bool room) {
    commands_.advance(effects, ready_);
    do {
        // What a job submits goes first, so that few of those that wait for their own pile up.
        express_.take(ready_, Running::innermost() != nullptr);
        if (ready_.empty() && !room) {
            break;
        }
        if (Tallies::watched()) {
            Tallies::note_ready(ready_);
        }
        scheduler_.dispatch(ready_, std::exchange(room, false));
        for (Job *job : scheduler_.take_refused_sequences()) {
            submit_members(*job);
        }
        // A command that is skipped ends at once, and leaves room.
        room = commands_.advance(effects, ready_);
    } while (room || !ready_.empty());
    call_runners(effects);
}

void Runtime::issued(std::span<Op *const> ops, const std::shared_ptr<Fence> &fence,
                     Effects &effects) {
    const Lock lock(mutex_);
    for (Op *op : ops) {
        commands_.issued(*op, fence);
    }
    settle(effects, false);
}

void Runtime::ran(std::span<Op *const> ops, const Outcome &outcome, Effects &effects) {
    const Lock lock(mutex_);
    for (Op *op : ops) {
        commands_.ran(*op, outcome);
    }
    settle(effects, true);
}

void Runtime::carry_out(Effects &effects) {
    // Issuing one command can bring on more.
    while (!effects.empty()) {
        for (Op *op : effects.for_pools) {
            op->route->processor->meter.rouse();
            cpu::Pool &pool = (*pools_)[op->route->processor->pool];
            pool.launches.fetch_add(1, std::memory_order_relaxed);
            pool.push([this, op] { run_on_pool(*op); });
        }
        effects.for_pools.clear();
        if (effects.runners != 0) {
            (*pools_)[0].push([this] { run_trains(); }, std::exchange(effects.runners, 0));
        }
        if (effects.to_rouse.empty()) {
            announce(effects);
            continue;
        }
        Lane *const lane = effects.to_rouse.front();
        effects.to_rouse.erase(effects.to_rouse.begin());
        lane->rouse(effects);
    }
}

void Runtime::run_on_pool(Op &op) {
    cpu::Pool &pool = (*pools_)[op.route->processor->pool];
    Outcome outcome;
    const auto begin = trace_ ? Clock::now() : Clock::time_point();
    try {
        // A built-in on PoCL waits for the pool, whose other tasks an exit may be holding.
        const bool builtin = op.job->request->kernel->builtin != Builtin::none &&
                             op.route->processor->routes.front() == op.route;
        const Section section(builtin ? Section::command : Section::user);
        const tiers::CpuJob<Arg> warm(op.args);
        outcome = op.route->processor->gate.joined() ? run_in_pieces(op, op.bind())
                                                     : run_piece(op, op.bind(), {});
    } catch (...) {
        outcome.error = to_failure(current_error());
    }
    if (trace_) {
        outcome.stamp = {begin, Clock::now(), gettid()};
    }
    pool.launches.fetch_sub(1, std::memory_order_relaxed);
    Effects effects;
    ran(std::array{&op}, outcome, effects);
    carry_out(effects);
}

void Runtime::announce(Effects &effects) {
    if (effects.to_announce.empty()) {
        return;
    }
    // Whoever sees a job done may count on its kernel and buffers having been let go.
    for (Job *job : effects.to_announce) {
        job->request.reset();
    }
    effects.garbage.clear();
    std::uint64_t count = 0;
    for (Job *job : effects.to_announce) {
        const JobRef last = JobRef::adopt(job);
        count += job->internal ? 0 : 1;
        mark_done(*job);
    }
    effects.to_announce.clear();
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

Share Runtime::share_in_train(const Job &job) {
    const Lock lock(mutex_);
    const Route &cores = topology_.routes().front();
    const policy::EnergyModel &energy = cores.processor->energy;
    const Seconds time(job.seconds);
    return {.route = &cores,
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
    tallies_.flush();
    save();
    if (journal_) {
        const Lock lock(mutex_);
        std::exchange(journal_, nullptr)->write();
    }
    {
        const Lock lock(mutex_);
        sharing_.describe(); // with the energy models as they have been fitted by now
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
