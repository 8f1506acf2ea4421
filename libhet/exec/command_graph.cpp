// SPDX-License-Identifier: MIT
// A command's way from being made to being done, and what is learned from it.
#include "exec/transfers.hpp"

#include <cmath>
#include <ranges>

namespace het::core {
namespace {

Share &share_of(Job &job, const DeviceBackend *backend) {
    if (!job.shares) {
        job.shares = std::make_unique<std::vector<Share>>();
    }
    const auto found = std::ranges::find(*job.shares, backend, &Share::backend);
    return found != job.shares->end() ? *found : job.shares->emplace_back(Share{backend});
}

void account_copy(const Command &command, Seconds elapsed, Share &share) {
    DeviceBackend &backend = *command.backend;
    // A slice's copies share the link with each other, and would make it look slow.
    if (!command.of_slice) {
        backend.histories[command.link()].observe(static_cast<double>(command.bytes()), elapsed);
    }
    backend.busy[command.link()] += elapsed;
    share.transfer += elapsed;
    share.bytes_moved += command.bytes();
    share.joules += policy::energy_of({.energy = &backend.processor->energy}, {}, command.bytes());
}

void account_launch(const Command &command, Seconds elapsed, Share &share) {
    Job &job = *command.job;
    KernelOnBackend &kernel = *command.kernel;
    const double occupancy = command.outcome.occupancy;
    if (!job.failure && command.outcome.elapsed && command.checks != Checks::all) {
        kernel.learn(*job.detail, command, elapsed);
        if (!command.backend->discrete()) {
            job.templ->seconds = static_cast<float>(
                elapsed.count() * occupancy * command.backend->info().units / command.fraction);
        }
    }
    command.backend->busy[kernel.fingerprint] += elapsed * occupancy;
    command.backend->processor->gate.count(1, elapsed * occupancy);
    share.fraction += command.fraction;
    share.run += elapsed;
    share.joules += policy::energy_of({.occupancy = occupancy,
                                       .energy = &command.backend->processor->energy,
                                       .added_power = kernel.added_power()},
                                      elapsed, 0);
}

/// Takes a command off its device's load, and learns from it.
void account(const Command &command, Clock::time_point now) {
    DeviceBackend &backend = *command.backend;
    if (command.kind == Command::launch) {
        backend.processor->load.remove(now, command.predicted, command.occupancy);
    } else {
        backend
            .link(command.kind == Command::upload ? policy::Direction::upload
                                                  : policy::Direction::download)
            .remove(now, command.predicted);
    }
    if (command.worked()) {
        Share &share = share_of(*command.job,
                                command.on_behalf_of != nullptr ? command.on_behalf_of : &backend);
        share.energy_origin = share.backend->processor->energy.origin;
        (command.kind == Command::launch ? account_launch : account_copy)(
            command, command.outcome.elapsed.value_or(command.predicted), share);
    }
}

void trace(Trace &into, const Command &command, Clock::time_point now) {
    static constexpr std::array queues{"upload", "compute", "download"};
    const Kernel *const kernel = command.job->templ->pattern.kernel.get();
    const Stamp &stamp = command.outcome.stamp;
    const bool stamped = stamp.end != Clock::time_point{};
    into.add({.device = command.backend->processor->name,
              .queue = command.backend->discrete() ? queues.at(command.kind) : "",
              .thread = stamp.thread,
              .name = kernel != nullptr ? std::string_view(kernel->name) : "acquire",
              .job = command.job->serial,
              .begin = stamped ? stamp.begin : now,
              .end = stamped ? stamp.end : now,
              .bytes = command.bytes(),
              .evicts = command.purpose == Command::Purpose::eviction,
              .failed = command.outcome.error != nullptr});
}

/// The part of a launch that is worth a piece of its own.
Grain grain_of(const Command &command) {
    const JobDetail &detail = *command.job->detail;
    if (!detail.split_dim || detail.sequence || command.job->internal) {
        return {};
    }
    const unsigned dim = *detail.split_dim;
    const auto row = static_cast<double>(command.slice.cut(dim, 0, 1).items());
    double groups = std::clamp(std::ceil(command.backend->profile.lanes / row), 1.0, 1e9);
    if (detail.kernel->builtin != Builtin::none) {
        // Libraries work in tiles.
        const double tile = command.backend->discrete() ? 128 : 16;
        groups = std::ceil(groups / tile) * tile;
    }
    return {static_cast<std::uint32_t>(groups), static_cast<std::uint8_t>(dim),
            command.kernel->tried()};
}

void enter_gate(Command &command) {
    LeaseGate &gate = command.backend->processor->gate;
    const DeviceInfo &info = command.backend->info();
    command.units = info.uuid == Uuid{}
                        ? static_cast<unsigned>(std::ceil(command.occupancy * info.units - 1e-6))
                        : 1;
    command.units = std::max(command.units, 1U);
    gate.begin(command.units, command.job->due);
    if (gate.joined()) {
        command.grain = grain_of(command);
    }
}

/// Whether the device will keep `command` behind `need` by itself.
bool ordered_by_device(const Command &command, const Command &need) {
    if (need.backend != command.backend || need.kind == Command::download || need.tentative) {
        return false;
    }
    // A queue issues in order. But if `need` then fails, `command` hasn't waited for what it had
    // to.
    return need.state == Command::issued ||
           (need.state == Command::started && need.kind == command.kind &&
            command.backend->discrete() && need.after.empty());
}

/// For a command that has failed. If a copy lacks a block, the launch that needs it is taken back.
bool fails_its_job(const Command &command) {
    return command.purpose == Command::Purpose::restore ||
           (command.purpose == Command::Purpose::job && !command.of_slice && !command.taken_back &&
            !command.lacks_block());
}

/// For a command that is done and not taken back.
bool changes_outputs(const Command &command) {
    if (command.kind != Command::launch) {
        return command.purpose == Command::Purpose::restore && command.outcome.error;
    }
    // The device still has the outputs' old values: make_tentative() covers the other cases.
    if (command.outcome.refused && command.backend->info().allocates_at_launch) {
        return false;
    }
    return !command.backend->discrete() || command.blocks.size() == command.args.size();
}

} // namespace

void Commands::wake_waiters(Command &command) {
    to_step_.insert(to_step_.end(), command.waiters.begin(), command.waiters.end());
    command.waiters.clear();
}

void Commands::issued(Command &command, std::shared_ptr<Fence> fence) {
    command.state = Command::issued;
    command.fence = std::move(fence);
    if (command.tentative && !command.backend->info().refuses_asynchronously) {
        accept(command);
    }
    wake_waiters(command);
}

void Commands::ran(Command &command, const Outcome &outcome) {
    command.state = Command::ran;
    command.fence.reset();
    command.after.clear();
    command.outcome = outcome;
    if (command.kind == Command::launch) {
        command.backend->processor->gate.end(command.units, command.job->due);
    }
    if (outcome.error && outcome.error->code() == ENODEV && command.backend->discrete()) {
        command.backend->broken = outcome.error;
    }
    to_step_.push_back(&command);
}

void Commands::start(Command &command, Deferred &deferred) {
    command.state = Command::started;
    if (command.kind == Command::launch) {
        enter_gate(command);
    }
    if (!command.backend->discrete()) {
        deferred.for_pools.push_back(&command);
        return;
    }
    for (const auto &need : command.needs) {
        if (need->kind != command.kind) {
            command.after.push_back(need->fence);
        }
    }
    DeviceQueue *const queue = command.backend->lanes.at(command.kind).get();
    command.backend->processor->meter.wake();
    queue->push(command);
    if (std::ranges::count(deferred.to_wake, queue) == 0) {
        deferred.to_wake.push_back(queue);
    }
    wake_waiters(command);
}

void Commands::step(Command &command, Deferred &deferred) {
    Failure &error = command.outcome.error;
    std::erase_if(command.needs, [&](const auto &need) {
        if (need->lost && !error) {
            error = need->outcome.error;
        }
        return need->done;
    });
    // A command that won't run must still not end before those that it stands behind.
    const bool runs = command.state == Command::waiting && command.kind != Command::marker &&
                      !error && (command.kind != Command::launch || !command.job->failure);
    const auto blocker =
        std::ranges::find_if(command.needs | std::views::reverse, [&](const auto &need) {
            return !runs || !ordered_by_device(command, *need);
        });
    if (blocker != command.needs.rend()) {
        (*blocker)->waiters.push_back(&command);
    } else if (runs) {
        start(command, deferred);
    } else if (!command.tentative || !begin_taking_back(command)) {
        complete(command);
    }
}

void Commands::complete(Command &command) {
    const auto keep = std::move(command.self);
    Job &job = *command.job;
    const Failure &error = command.outcome.error;
    command.taken_back = command.tentative && command.tentative->undo != Tentative::Undo::none;
    command.done = true;
    command.lost = error && command.kind != Command::launch &&
                   (command.kind != Command::marker || command.purpose != Command::Purpose::backup);
    if (command.kind != Command::marker) {
        now_ = now_ ? *now_ : Clock::now();
        if (UsageCounters::watched() && command.state == Command::ran) {
            counters_.count(command, *now_);
        }
        account(command, *now_);
        if (trace_ != nullptr && command.state == Command::ran) {
            trace(*trace_, command, *now_);
        }
    } else if (command.action && !error) {
        command.action();
    }
    if (error && !job.failure && fails_its_job(command)) {
        job.failure = error;
    }
    if (command.taken_back) {
        take_back(command, now_.value_or(Clock::time_point{}));
    } else if (changes_outputs(command)) {
        job.invalidates_outputs = true;
    }
    if (command.tentative) {
        accept(command);
    }
    for (Block *block : command.blocks) {
        if (block != nullptr && --block->users == 0 && block->departure != nullptr) {
            to_step_.push_back(block->departure);
        }
    }
    command.job = nullptr;
    count_down(job);
    wake_waiters(command);
}

void Commands::finish(Job &job, Deferred &deferred, Jobs &ready) {
    job.finished = true;
    if (job.detail) {
        job.detail->launches.clear();
    }
    if (ran_one_by_one(job)) {
        const auto &members = job.detail->unfused;
        job.cancelled = job.cancelled && job.failure != members.back()->failure;
        job.invalidates_outputs = job.invalidates_outputs || !members.front()->failure;
    }
    if (!job.released) {
        release(job, ready);
    }
    retire(job, settled_);
    if (job.failure && !job.internal) {
        failures_.add(job);
    }
    job.templ->passed = !job.failure;
    job.templ->let_go(job, deferred.garbage);
    deferred.to_announce.push_back(&job);
}

bool Commands::advance(Deferred &deferred, Jobs &ready) {
    const auto announced = deferred.to_announce.size();
    const auto release_sealed = [&] {
        for (Job *job : to_release_) {
            release(*job, ready);
        }
        to_release_.clear();
    };
    release_sealed();
    // Jobs come first, so that a failure has reached a command before the command is started.
    for (std::size_t next = 0; !settled_.empty() || next < to_step_.size();) {
        if (settled_.empty()) {
            step(*to_step_[next++], deferred);
            release_sealed();
            continue;
        }
        Job &job = *settled_.back();
        settled_.pop_back();
        finish(job, deferred, ready);
    }
    to_step_.clear();
    ready.insert(ready.end(), to_place_again_.begin(), to_place_again_.end());
    to_place_again_.clear();
    now_.reset();
    return deferred.to_announce.size() != announced;
}

} // namespace het::core
