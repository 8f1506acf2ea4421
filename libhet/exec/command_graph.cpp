// SPDX-License-Identifier: MIT
#include "exec/command_graph.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace het::core {
namespace {

/// The part of a launch that is worth a time slice of its own.
sched::Grain grain_of(const Command &command) {
    const JobDetail &detail = *command.job->detail;
    // Calibration times whole launches.
    if (!detail.split_dim || detail.fused || (command.job->internal && !detail.is_stage())) {
        return {};
    }
    const unsigned dim = *detail.split_dim;
    const auto row = static_cast<double>(command.slice.cut(dim, 0, 1).items());
    double groups = std::clamp(std::ceil(command.backend->model.profile.lanes / row), 1.0, 1e9);
    if (detail.kernel->builtin == Builtin::gemm_batched) {
        groups = std::ceil(groups * row * static_cast<double>(detail.slice.items()) /
                           std::max(detail.work.items, 1.0));
    } else if (detail.kernel->builtin != Builtin::none) {
        // Libraries work in tiles.
        const double tile = command.backend->discrete() ? 128 : 16;
        groups = std::ceil(groups / tile) * tile;
    }
    return {static_cast<std::uint32_t>(groups), static_cast<std::uint8_t>(dim),
            command.kernel->model.timed()};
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
    // The device still has the outputs' old values: TentativeLaunch covers the other cases.
    if (command.outcome.refused && command.backend->info().allocates_at_launch) {
        return false;
    }
    return !command.backend->discrete() || command.blocks.size() == command.args.size();
}

/// The rollback is destroyed, so the launch is no longer tentative.
void conclude(Command &launch) { std::exchange(launch.tentative, nullptr)->conclude(); }

} // namespace

std::shared_ptr<Command> CommandGraph::add(Job &job, CommandKind kind, DeviceBackend *backend,
                                           bool held) {
    auto command = std::allocate_shared<Command>(recycler::Allocator<Command>());
    command->kind = kind;
    command->backend = backend;
    command->job = &job;
    command->self = command;
    ++job.unfinished;
    if (!held) {
        examine(*command);
    }
    return command;
}

void CommandGraph::use(Command &command, Block *block) {
    command.blocks.push_back(block);
    if (block == nullptr) {
        return;
    }
    ++block->users;
    std::erase_if(block->obstacles, [](const auto &each) { return each->done; });
    for (const auto &obstacle : block->obstacles) {
        command.follow(obstacle);
    }
}

void CommandGraph::wake_waiters(Command &command) {
    to_examine_.insert(to_examine_.end(), command.waiters.begin(), command.waiters.end());
    command.waiters.clear();
}

void CommandGraph::issued(Command &command, std::shared_ptr<Fence> fence) {
    command.state = Command::issued;
    command.fence = std::move(fence);
    if (command.tentative && !command.backend->info().refuses_asynchronously) {
        conclude(command);
    }
    wake_waiters(command);
}

void CommandGraph::ran(Command &command, const Outcome &outcome) {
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
    examine(command);
}

void CommandGraph::start(Command &command, Deferred &deferred) {
    DeviceBackend &backend = *command.backend;
    command.state = Command::started;
    if (command.kind == Command::launch) {
        enter_gate(command);
    }
    backend.processor->meter.wake();
    if (backend.discrete()) {
        for (const auto &need : command.needs) {
            if (need->kind != command.kind) {
                command.after.push_back(need->fence);
            }
        }
        wake_waiters(command);
    }
    executors_.at(backend.arena.id)
        .at(static_cast<std::size_t>(command.kind))
        ->push(command, deferred);
}

void CommandGraph::step(Command &command, Deferred &deferred) {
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
    } else if (!command.tentative || !command.tentative->start_undo()) {
        complete(command);
    }
}

/// Takes a copy or a launch off its load, and reports it if it ran.
void CommandGraph::account(const Command &command) {
    const bool copies = command.kind != Command::launch;
    now_ = now_ ? *now_ : now();
    (copies ? command.link_load() : loads_[command.backend->processor->index])
        .remove(*now_, command.predicted, command.occupancy);
    if (command.state != Command::ran) {
        return;
    }
    accounting_.record({.job = *command.job,
                        .backend = *command.backend,
                        .outcome = command.outcome,
                        .time = command.outcome.elapsed.value_or(command.predicted),
                        .kind = command.kind,
                        .of_slice = command.of_slice,
                        .kernel = command.kernel,
                        .checks = command.checks,
                        .fraction = command.fraction,
                        .group = command.slice.group,
                        .on_behalf_of = command.on_behalf_of,
                        .bytes = command.bytes(),
                        .link = copies ? command.link() : 0,
                        .evicts = command.purpose == Command::Purpose::eviction});
}

void CommandGraph::complete(Command &command) {
    const auto keep = std::move(command.self);
    Job &job = *command.job;
    const Failure &error = command.outcome.error;
    command.taken_back = command.tentative && command.tentative->needed();
    command.done = true;
    command.lost = error && command.kind != Command::launch &&
                   (command.kind != Command::marker || command.purpose != Command::Purpose::backup);
    if (command.kind != Command::marker) {
        account(command);
    } else if (command.action && !error) {
        command.action();
    }
    if (error && !job.failure && fails_its_job(command)) {
        job.failure = error;
    }
    if (!command.taken_back && changes_outputs(command)) {
        job.invalidates_outputs = true;
    }
    if (command.tentative) {
        conclude(command);
    }
    for (Block *block : command.blocks) {
        if (block != nullptr && --block->users == 0 && block->departure != nullptr) {
            examine(static_cast<Command &>(*block->departure));
        }
    }
    command.job = nullptr;
    jobs_.count_down(job);
    wake_waiters(command);
}

bool CommandGraph::advance(Deferred &deferred) {
    const auto before = deferred.finished.size();
    // Jobs come first, so that a failure has reached a command before the command is started.
    jobs_.finish_ended(deferred.finished, deferred.garbage);
    for (std::size_t next = 0; next < to_examine_.size();) {
        step(*to_examine_[next++], deferred);
        jobs_.finish_ended(deferred.finished, deferred.garbage);
    }
    to_examine_.clear();
    now_.reset();
    return deferred.finished.size() != before;
}

} // namespace het::core
