// SPDX-License-Identifier: MIT
#include "runtime/runtime.hpp"

#include "base/paths.hpp"
#include "base/spin.hpp"
#include "engines/cpu/team.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;

/// How long a waiter polls a GPU before it leaves that to the lane's thread. Being woken by that
/// costs about 1% of this.
constexpr auto device_spin = 30ms;
constexpr auto pool_spin = 100us;
/// A task that waits may be the only one left to run what it waits for.
constexpr auto task_nap = 200us;

} // namespace

Runtime::Runtime(RuntimeOptions options)
    : options_(std::move(options)),
      scheduler_(topology_, commands_, *this, options_.weights, next_serial_) {
    options_.engine_options.plugin_symbol = plugin_symbol;
    add_cores();
    read_energy_file();
}

Runtime::~Runtime() {
    // Each step's threads may still need those of the later ones.
    closing_ = true;
    discoverer_.stop();
    for (Route &route : topology_.routes()) {
        route.measurer.stop();
    }
    for (Route &route : topology_.routes()) {
        route.builder.stop();
    }
    for (Processor &processor : topology_.processors()) {
        processor.meter.stop();
    }
    saver_.stop();
    for (Route &route : topology_.routes()) {
        for (const auto &lane : route.lanes) {
            if (lane) {
                lane->stop();
            }
        }
    }
    pools_.reset();
}

std::shared_ptr<Job> Runtime::submit(std::unique_ptr<Request> request,
                                     std::span<const std::shared_ptr<Job>> after, bool internal) {
    const Kernel *const kernel = request->kernel.get();
    // With one device to choose from, a profile is of no use.
    const bool has_choice =
        kernel != nullptr && (!kernel->cpu_only() || options_.clusters.size() > 1);
    if (has_choice) {
        recall();
    }
    auto job = std::make_shared<Job>();
    if (const auto deadline = request->deadline ? request->deadline : options_.deadline) {
        job->due = Clock::now() + policy::Load::ticks(*deadline);
    }
    job->request = std::move(request);
    job->runtime = this;
    job->host_access = kernel == nullptr;
    job->internal = internal;
    if (!internal) {
        if (pending_ >= HET_MAX_PENDING) {
            wait_until([this] { return pending_ < HET_MAX_PENDING; });
        }
        ++pending_;
    }

    Effects effects;
    {
        const Lock lock(mutex_);
        job->serial = next_serial_++;
        if (kernel != nullptr) {
            job->record = &catalog_[kernel->fingerprint];
        }
        if (has_choice) {
            save_when_due();
        }
        link(job, after);
        if (job->blockers == 0) {
            ready_.push_back(job);
            settle(effects, false);
        }
    }
    carry_out(effects);
    return job;
}

void Runtime::settle(Effects &effects, bool room) {
    commands_.advance(effects, ready_);
    do {
        scheduler_.dispatch(ready_, std::exchange(room, false));
        // A command that is skipped ends at once, and leaves room.
        room = commands_.advance(effects, ready_);
    } while (room || !ready_.empty());
}

void Runtime::issued(Op &op, std::shared_ptr<Fence> fence, Effects &effects) {
    const Lock lock(mutex_);
    commands_.issued(op, std::move(fence));
    settle(effects, false);
}

void Runtime::ran(Op &op, Outcome outcome, Effects &effects) {
    const Lock lock(mutex_);
    commands_.ran(op, std::move(outcome));
    settle(effects, true);
}

void Runtime::carry_out(Effects &effects) {
    // Starting one command can append more.
    for (std::size_t next = 0; next < effects.to_start.size(); ++next) { // NOLINT(*-loop-convert)
        Op &op = *effects.to_start[next];
        op.route->processor->meter.rouse();
        if (op.route->discrete()) {
            op.route->lanes.at(op.kind)->push(op, effects);
        } else {
            cpu::Pool &pool = (*pools_)[op.route->processor->pool];
            pool.launches.fetch_add(1, std::memory_order_relaxed);
            pool.push([this, &op] { run_on_pool(op); });
        }
    }
    effects.to_start.clear();
    for (const auto &job : effects.to_announce) {
        announce(*job);
    }
    effects.to_announce.clear();
}

void Runtime::run_on_pool(Op &op) {
    cpu::Pool &pool = (*pools_)[op.route->processor->pool];
    Outcome outcome;
    try {
        const Launch launch = op.bind();
        cpu::PoolTeam team(pool, pool.launches.load(std::memory_order_relaxed), pools_.get());
        team.spare_a_core(op.spares_a_core);
        static_cast<HostProgram *>(op.program)->run(launch, team);
        outcome = {.elapsed = team.elapsed(), .occupancy = team.occupancy()};
    } catch (...) {
        outcome.error = to_failure(current_error());
    }
    pool.launches.fetch_sub(1, std::memory_order_relaxed);
    Effects effects;
    ran(op, std::move(outcome), effects);
    carry_out(effects);
}

void Runtime::announce(Job &job) {
    job.request.reset();
    // Sequentially consistent, as is a waiter's setting `awaited` before it reads `done`.
    job.done = true;
    const std::size_t left = job.internal ? 1 : --pending_;
    if (job.awaited || left == 0 || left == HET_MAX_PENDING - 1) {
        {
            const std::scoped_lock lock(sleep_mutex_);
        }
        awake_.notify_all();
    }
}

bool Runtime::help() {
    Effects effects;
    for (Lane *lane : std::span(polled_lanes_).first(polled_count_)) {
        if (lane->help(effects)) {
            carry_out(effects);
            return true;
        }
    }
    return pools_->help();
}

template <class Done> void Runtime::wait_until(const Done &done) {
    cpu::Pool &pool = pools_->own();
    const cpu::Pool::Absence absence(pool);
    for (Clock::time_point idle_since; !done();) {
        if (help()) {
            idle_since = {};
            continue;
        }
        const auto now = Clock::now();
        idle_since = idle_since == Clock::time_point{} ? now : idle_since;
        const bool polling =
            std::ranges::any_of(std::span(polled_lanes_).first(polled_count_), &Lane::busy);
        if (!pool.full() && now - idle_since < (polling ? device_spin : pool_spin)) {
            relax();
            continue;
        }
        Lock lock(sleep_mutex_);
        if (absence.from_task()) {
            awake_.wait_for(lock, task_nap, done);
        } else {
            awake_.wait(lock, done);
        }
    }
}

void Runtime::wait(Job &job) {
    job.awaited = true;
    wait_until([&] { return job.done.load(); });
}

std::shared_ptr<Job> Runtime::wait_all() {
    if (pools_->own().seats_caller()) {
        throw Error(EDEADLK, "a job can't wait for all jobs, being one of them");
    }
    wait_until([this] { return pending_ == 0; });
    const Lock lock(mutex_);
    return commands_.take_failure();
}

void Runtime::close() {
    wait_all();
    closing_ = true;
    save();
}

} // namespace het::core
