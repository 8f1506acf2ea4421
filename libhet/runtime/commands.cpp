// SPDX-License-Identifier: MIT
#include "runtime/commands.hpp"

#include "policy/cost.hpp"

namespace het::core {
namespace {

policy::Direction direction_of(Op::Kind kind) {
    return kind == Op::upload ? policy::Direction::upload : policy::Direction::download;
}

Share &share_of(Job &job, const Route *route) {
    const auto found = std::ranges::find(job.shares, route, &Share::route);
    return found != job.shares.end() ? *found : job.shares.emplace_back(Share{route});
}

void note_writes(const Request &request, const Slice &slice, MemoryId memory,
                 const std::shared_ptr<Arrival> &arrival) {
    for (const Arg &arg : request.args) {
        if (!writes(arg.use)) {
            continue;
        }
        for (const Rect &rect : touched(arg, slice)) {
            arg.buffer->validity.written(rect, memory, arrival);
            if (request.kernel) {
                arg.buffer->habits.job_wrote(
                    static_cast<double>(rect.area()) /
                    static_cast<double>(arg.buffer->shape().whole().area()));
            }
        }
    }
}

/// Takes a command off its device's load, and learns from it.
void account(Op &op) {
    Route &route = *op.route;
    const auto now = Clock::now();
    const policy::EnergyModel &energy = route.processor->energy;
    if (op.kind == Op::launch) {
        route.processor->load.remove(now, op.predicted, op.occupancy);
    } else {
        route.link(direction_of(op.kind)).remove(now, op.predicted);
    }
    if (!op.elapsed) {
        return;
    }
    Share &share = share_of(*op.job, op.on_behalf_of != nullptr ? op.on_behalf_of : &route);
    share.energy_origin = energy.origin;
    if (op.kind != Op::launch) {
        route.histories[policy::link_kind(direction_of(op.kind), op.storage->pinned())].observe(
            static_cast<double>(op.bytes()), *op.elapsed);
        route.busy[policy::link_kind(direction_of(op.kind), op.storage->pinned())] += *op.elapsed;
        share.transfer += *op.elapsed;
        share.bytes_moved += op.bytes();
        share.joules += policy::energy_of(energy, {}, 0, op.bytes());
        return;
    }
    const Request &request = *op.job->request;
    KernelOnRoute &kernel = op.job->record->on(route, *request.kernel);
    if (!op.job->failure) {
        kernel.history->observe(request.work.size() * op.fraction, *op.elapsed);
    }
    route.busy[request.kernel->fingerprint] += *op.elapsed * kernel.occupancy;
    share.fraction += op.fraction;
    share.run += *op.elapsed;
    share.joules += policy::energy_of(energy, *op.elapsed, kernel.occupancy, 0);
}

} // namespace

std::shared_ptr<Op> Commands::make(const std::shared_ptr<Job> &job, Op::Kind kind, Route *route) {
    auto op = std::make_shared<Op>();
    op->kind = kind;
    op->route = route;
    op->job = job;
    op->self = op;
    ++job->unfinished;
    to_step_.push_back(op.get());
    return op;
}

void Commands::wait_for_arrivals(Op &op, const Buffer &buffer, const Rect &rect, MemoryId memory) {
    buffer.validity.arrivals(rect, memory, arrivals_);
    for (auto &arrival : arrivals_) {
        op.needs.push_back(std::static_pointer_cast<Op>(std::move(arrival)));
    }
    arrivals_.clear();
}

void Commands::copy(const Op &user, Buffer &buffer, const Rect &rect, Op::Kind kind, Route &route,
                    Clock::time_point now) {
    const auto op = make(user.job, kind, &route);
    op->on_behalf_of = user.route;
    op->storage = &buffer.storage;
    op->mirror = &buffer.storage.mirror(route.arena);
    op->rect = rect;
    op->predicted = route.copy_time(direction_of(kind), buffer.storage.pinned(), op->bytes()).time;
    route.link(direction_of(kind)).add(now, {}, op->predicted);

    const bool up = kind == Op::upload;
    wait_for_arrivals(*op, buffer, rect, up ? host_memory : route.arena.id);
    buffer.validity.copied(rect, up ? route.arena.id : host_memory, op);
    buffer.habits.spend(user.route != nullptr ? user.route->arena.id : host_memory, op->predicted);
}

void Commands::gather(Op &user, Buffer &buffer, const Rect &rect, MemoryId memory,
                      Clock::time_point now) {
    for (const auto &gap : buffer.validity.missing(rect, memory)) {
        if (gap.source != host_memory) {
            copy(user, buffer, gap.rect, Op::download, topology_.owner(gap.source), now);
        }
        if (memory != host_memory) {
            copy(user, buffer, gap.rect, Op::upload, topology_.owner(memory), now);
        }
    }
    wait_for_arrivals(user, buffer, rect, memory);
}

void Commands::launch(const std::shared_ptr<Job> &job, const Assignment &assignment,
                      Clock::time_point now) {
    const Request &request = *job->request;
    Route &route = *assignment.kernel->route;
    const auto op = make(job, Op::launch, &route);
    op->program = assignment.program;
    op->slice = assignment.slice;
    op->fraction = request.fraction(op->slice);
    op->occupancy = assignment.occupancy;
    op->predicted = assignment.run;
    op->needs = job->follows;
    for (const Arg &arg : request.args) {
        if (route.discrete()) {
            op->mirrors.push_back(arg.buffer ? &arg.buffer->storage.mirror(route.arena) : nullptr);
        }
        if (!reads(arg.use)) {
            continue;
        }
        for (const Rect &rect : touched(arg, op->slice)) {
            gather(*op, *arg.buffer, rect, route.arena.id, now);
        }
    }
    note_writes(request, op->slice, route.arena.id, route.discrete() ? op : nullptr);
    job->launches.push_back(op);

    policy::Load &load = route.processor->load;
    load.add(now, assignment.delay, op->predicted, op->occupancy);
    job->expected_finish = std::max(
        job->expected_finish, now + policy::Load::ticks(std::max(load.wait(now), op->predicted)));
}

void Commands::fetch(const std::shared_ptr<Job> &job, Clock::time_point now) {
    const Request &request = *job->request;
    const Arg &arg = request.args.front();
    const auto op = make(job, Op::marker, nullptr);
    op->needs = job->follows;
    if (reads(arg.use)) {
        gather(*op, *arg.buffer, arg.view, host_memory, now);
        arg.buffer->habits.host_read();
    }
    if (writes(arg.use)) {
        note_writes(request, request.slice, host_memory, nullptr);
        arg.buffer->habits.host_wrote();
    }
}

void Commands::seal(const std::shared_ptr<Job> &job) {
    job->placed = true;
    job->follows.clear();
    // Behind a discrete device, successors can queue up now. The pool gains nothing from that, and
    // a later decision is a better one.
    if (!job->launches.empty() &&
        std::ranges::all_of(job->launches, [](const auto &op) { return op->route->discrete(); })) {
        to_release_.push_back(job);
    }
    if (job->unfinished == 0) {
        settled_.push_back(job);
    }
}

void Commands::wake_waiters(Op &op) {
    to_step_.insert(to_step_.end(), op.waiters.begin(), op.waiters.end());
    op.waiters.clear();
}

void Commands::issued(Op &op, std::shared_ptr<Fence> fence) {
    op.state = Op::issued;
    op.fence = std::move(fence);
    wake_waiters(op);
}

void Commands::ran(Op &op, Outcome outcome) {
    op.state = Op::ran;
    op.fence.reset();
    op.after.clear();
    op.elapsed = outcome.elapsed;
    op.error = std::move(outcome.error);
    if (op.error && op.error->code() == ENODEV && op.route->discrete()) {
        op.route->broken = op.error;
    }
    if (op.kind == Op::launch && op.elapsed) {
        op.job->record->on(*op.route, *op.job->request->kernel).occupancy = outcome.occupancy;
    }
    to_step_.push_back(&op);
}

void Commands::step(Op &op, Effects &effects) {
    std::erase_if(op.needs, [&](const auto &need) {
        if (need->lost && !op.error) {
            op.error = need->error;
        }
        return need->done;
    });
    // A command that won't run must still not end before those that it stands behind.
    const bool runs = op.state == Op::waiting && op.kind != Op::marker && !op.error &&
                      !(op.kind == Op::launch && op.job->failure);
    const auto blocker = std::find_if(op.needs.rbegin(), op.needs.rend(), [&](const auto &need) {
        return !runs || need->route != op.route || need->state != Op::issued ||
               need->kind == Op::download;
    });
    if (blocker != op.needs.rend()) {
        (*blocker)->waiters.push_back(&op);
    } else if (runs) {
        for (const auto &need : op.needs) {
            if (need->kind != op.kind) {
                op.after.push_back(need->fence);
            }
        }
        op.state = Op::started;
        effects.to_start.push_back(&op);
    } else {
        complete(op);
    }
}

void Commands::complete(Op &op) {
    const auto keep = std::move(op.self);
    op.done = true;
    op.lost = op.error && op.kind != Op::launch;
    if (op.kind != Op::marker) {
        account(op);
    }
    auto job = std::move(op.job);
    if (op.error && !job->failure) {
        job->failure = op.error;
    }
    if (--job->unfinished == 0 && job->placed) {
        settled_.push_back(std::move(job));
    }
    wake_waiters(op);
}

void Commands::finish(const std::shared_ptr<Job> &job, Effects &effects, Jobs &ready) {
    job->finished = true;
    job->launches.clear();
    job->expected_finish = {};
    if (!job->released) {
        release(*job, ready);
    }
    retire(*job, settled_);
    if (job->failure && !job->internal && !job->host_access && !first_failure_) {
        first_failure_ = job;
    }
    effects.to_announce.push_back(job);
}

bool Commands::advance(Effects &effects, Jobs &ready) {
    const auto announced = effects.to_announce.size();
    for (const auto &job : to_release_) {
        release(*job, ready);
    }
    to_release_.clear();
    // Jobs come first, so that a failure has reached a command before the command is started.
    for (std::size_t next = 0; !settled_.empty() || next < to_step_.size();) {
        if (settled_.empty()) {
            step(*to_step_[next++], effects);
            continue;
        }
        const auto job = std::move(settled_.back());
        settled_.pop_back();
        finish(job, effects, ready);
    }
    to_step_.clear();
    return effects.to_announce.size() != announced;
}

} // namespace het::core
