// SPDX-License-Identifier: MIT
// A command's way from being made to being done, and what is learned from it.
#include "runtime/commands.hpp"

#include <cmath>
#include <ranges>

namespace het::core {
namespace {

Share &share_of(Job &job, const Route *route) {
    if (!job.shares) {
        job.shares = std::make_unique<std::vector<Share>>();
    }
    const auto found = std::ranges::find(*job.shares, route, &Share::route);
    return found != job.shares->end() ? *found : job.shares->emplace_back(Share{route});
}

void account_copy(const Op &op, Seconds elapsed, Share &share) {
    Route &route = *op.route;
    // A slice's copies share the link with each other, and would make it look slow.
    if (!op.of_slice) {
        route.histories[op.link()].observe(static_cast<double>(op.bytes()), elapsed);
    }
    route.busy[op.link()] += elapsed;
    share.transfer += elapsed;
    share.bytes_moved += op.bytes();
    share.joules += policy::energy_of({.energy = &route.processor->energy}, {}, op.bytes());
}

void account_launch(const Op &op, Seconds elapsed, Share &share) {
    Job &job = *op.job;
    KernelOnRoute &kernel = *op.kernel;
    const double occupancy = op.outcome.occupancy;
    if (!job.failure && op.outcome.elapsed && op.checks != Checks::all) {
        kernel.learn(*job.request, op, elapsed);
        if (!op.route->discrete()) {
            job.form->seconds = static_cast<float>(elapsed.count() * occupancy *
                                                   op.route->info().units / op.fraction);
        }
    }
    op.route->busy[kernel.fingerprint] += elapsed * occupancy;
    op.route->processor->gate.count(1, elapsed * occupancy);
    share.fraction += op.fraction;
    share.run += elapsed;
    share.joules += policy::energy_of({.occupancy = occupancy,
                                       .energy = &op.route->processor->energy,
                                       .added_power = kernel.added_power()},
                                      elapsed, 0);
}

/// Takes a command off its device's load, and learns from it.
void account(const Op &op, Clock::time_point now) {
    Route &route = *op.route;
    if (op.kind == Op::launch) {
        route.processor->load.remove(now, op.predicted, op.occupancy);
    } else {
        route.link(op.kind == Op::upload ? policy::Direction::upload : policy::Direction::download)
            .remove(now, op.predicted);
    }
    if (op.worked()) {
        Share &share = share_of(*op.job, op.on_behalf_of != nullptr ? op.on_behalf_of : &route);
        share.energy_origin = share.route->processor->energy.origin;
        (op.kind == Op::launch ? account_launch : account_copy)(
            op, op.outcome.elapsed.value_or(op.predicted), share);
    }
}

void trace(Trace &into, const Op &op, Clock::time_point now) {
    static constexpr std::array queues{"upload", "compute", "download"};
    const Kernel *const kernel = op.job->form->pattern.kernel.get();
    const Stamp &stamp = op.outcome.stamp;
    const bool stamped = stamp.end != Clock::time_point{};
    into.add({.device = op.route->processor->name,
              .queue = op.route->discrete() ? queues.at(op.kind) : "",
              .thread = stamp.thread,
              .name = kernel != nullptr ? std::string_view(kernel->name) : "acquire",
              .job = op.job->serial,
              .begin = stamped ? stamp.begin : now,
              .end = stamped ? stamp.end : now,
              .bytes = op.bytes(),
              .evicts = op.purpose == Op::Purpose::eviction,
              .failed = op.outcome.error != nullptr});
}

/// The part of a launch that is worth a piece of its own.
Grain grain_of(const Op &op) {
    const Request &request = *op.job->request;
    if (!request.split_dim || request.sequence || op.job->internal) {
        return {};
    }
    const unsigned dim = *request.split_dim;
    const auto row = static_cast<double>(op.slice.cut(dim, 0, 1).items());
    double groups = std::clamp(std::ceil(op.route->profile.lanes / row), 1.0, 1e9);
    if (request.kernel->builtin != Builtin::none) {
        // Libraries work in tiles.
        const double tile = op.route->discrete() ? 128 : 16;
        groups = std::ceil(groups / tile) * tile;
    }
    return {static_cast<std::uint32_t>(groups), static_cast<std::uint8_t>(dim), op.kernel->tried()};
}

void enter_gate(Op &op) {
    Gate &gate = op.route->processor->gate;
    const DeviceInfo &info = op.route->info();
    op.units = info.uuid == Uuid{}
                   ? static_cast<unsigned>(std::ceil(op.occupancy * info.units - 1e-6))
                   : 1;
    op.units = std::max(op.units, 1U);
    gate.begin(op.units, op.job->due);
    if (gate.joined()) {
        op.grain = grain_of(op);
    }
}

/// Whether the device will keep `op` behind `need` by itself.
bool ordered_by_device(const Op &op, const Op &need) {
    if (need.route != op.route || need.kind == Op::download || need.tentative) {
        return false;
    }
    // A lane issues in order. But if `need` then fails, `op` hasn't waited for what it had to.
    return need.state == Op::issued || (need.state == Op::started && need.kind == op.kind &&
                                        op.route->discrete() && need.after.empty());
}

/// For a command that has failed. If a copy lacks a block, the launch that needs it is taken back.
bool fails_its_job(const Op &op) {
    return op.purpose == Op::Purpose::restore ||
           (op.purpose == Op::Purpose::job && !op.of_slice && !op.taken_back && !op.lacks_block());
}

/// For a command that is done and not taken back.
bool changes_outputs(const Op &op) {
    if (op.kind != Op::launch) {
        return op.purpose == Op::Purpose::restore && op.outcome.error;
    }
    // The device still has the outputs' old values: make_tentative() covers the other cases.
    if (op.outcome.refused && op.route->info().allocates_at_launch) {
        return false;
    }
    return !op.route->discrete() || op.blocks.size() == op.args.size();
}

} // namespace

void Commands::wake_waiters(Op &op) {
    to_step_.insert(to_step_.end(), op.waiters.begin(), op.waiters.end());
    op.waiters.clear();
}

void Commands::issued(Op &op, std::shared_ptr<Fence> fence) {
    op.state = Op::issued;
    op.fence = std::move(fence);
    if (op.tentative && !op.route->info().refuses_asynchronously) {
        accept(op);
    }
    wake_waiters(op);
}

void Commands::ran(Op &op, const Outcome &outcome) {
    op.state = Op::ran;
    op.fence.reset();
    op.after.clear();
    op.outcome = outcome;
    if (op.kind == Op::launch) {
        op.route->processor->gate.end(op.units, op.job->due);
    }
    if (outcome.error && outcome.error->code() == ENODEV && op.route->discrete()) {
        op.route->broken = outcome.error;
    }
    to_step_.push_back(&op);
}

void Commands::start(Op &op, Effects &effects) {
    op.state = Op::started;
    if (op.kind == Op::launch) {
        enter_gate(op);
    }
    if (!op.route->discrete()) {
        effects.for_pools.push_back(&op);
        return;
    }
    for (const auto &need : op.needs) {
        if (need->kind != op.kind) {
            op.after.push_back(need->fence);
        }
    }
    Lane *const lane = op.route->lanes.at(op.kind).get();
    op.route->processor->meter.rouse();
    lane->push(op);
    if (std::ranges::count(effects.to_rouse, lane) == 0) {
        effects.to_rouse.push_back(lane);
    }
    wake_waiters(op);
}

void Commands::step(Op &op, Effects &effects) {
    Failure &error = op.outcome.error;
    std::erase_if(op.needs, [&](const auto &need) {
        if (need->lost && !error) {
            error = need->outcome.error;
        }
        return need->done;
    });
    // A command that won't run must still not end before those that it stands behind.
    const bool runs = op.state == Op::waiting && op.kind != Op::marker && !error &&
                      (op.kind != Op::launch || !op.job->failure);
    const auto blocker =
        std::ranges::find_if(op.needs | std::views::reverse, [&](const auto &need) {
            return !runs || !ordered_by_device(op, *need);
        });
    if (blocker != op.needs.rend()) {
        (*blocker)->waiters.push_back(&op);
    } else if (runs) {
        start(op, effects);
    } else if (!op.tentative || !begin_taking_back(op)) {
        complete(op);
    }
}

void Commands::complete(Op &op) {
    const auto keep = std::move(op.self);
    Job &job = *op.job;
    const Failure &error = op.outcome.error;
    op.taken_back = op.tentative && op.tentative->undo != Tentative::Undo::none;
    op.done = true;
    op.lost = error && op.kind != Op::launch &&
              (op.kind != Op::marker || op.purpose != Op::Purpose::backup);
    if (op.kind != Op::marker) {
        now_ = now_ ? *now_ : Clock::now();
        if (Tallies::watched() && op.state == Op::ran) {
            tallies_.count(op, *now_);
        }
        account(op, *now_);
        if (trace_ != nullptr && op.state == Op::ran) {
            trace(*trace_, op, *now_);
        }
    } else if (op.action && !error) {
        op.action();
    }
    if (error && !job.failure && fails_its_job(op)) {
        job.failure = error;
    }
    if (op.taken_back) {
        take_back(op, now_.value_or(Clock::time_point{}));
    } else if (changes_outputs(op)) {
        job.invalidates_outputs = true;
    }
    if (op.tentative) {
        accept(op);
    }
    for (Block *block : op.blocks) {
        if (block != nullptr && --block->users == 0 && block->departure != nullptr) {
            to_step_.push_back(block->departure);
        }
    }
    op.job = nullptr;
    count_down(job);
    wake_waiters(op);
}

void Commands::finish(Job &job, Effects &effects, Jobs &ready) {
    job.finished = true;
    if (job.request) {
        job.request->launches.clear();
    }
    if (ran_one_by_one(job)) {
        const auto &members = job.request->unfused;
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
    job.form->passed = !job.failure;
    job.form->let_go(job, effects.garbage);
    effects.to_announce.push_back(&job);
}

bool Commands::advance(Effects &effects, Jobs &ready) {
    const auto announced = effects.to_announce.size();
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
            step(*to_step_[next++], effects);
            release_sealed();
            continue;
        }
        Job &job = *settled_.back();
        settled_.pop_back();
        finish(job, effects, ready);
    }
    to_step_.clear();
    ready.insert(ready.end(), to_place_again_.begin(), to_place_again_.end());
    to_place_again_.clear();
    now_.reset();
    return effects.to_announce.size() != announced;
}

} // namespace het::core
