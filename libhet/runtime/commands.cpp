// SPDX-License-Identifier: MIT
#include "runtime/commands.hpp"

#include "base/reduction.hpp"

#include <ranges>

namespace het::core {
namespace {

policy::Direction direction_of(Op::Kind kind) {
    return kind == Op::upload ? policy::Direction::upload : policy::Direction::download;
}

Share &share_of(Job &job, const Route *route) {
    const auto found = std::ranges::find(job.shares, route, &Share::route);
    return found != job.shares.end() ? *found : job.shares.emplace_back(Share{route});
}

void note_write(const Arg &arg, const Slice &slice, MemoryId memory,
                const std::shared_ptr<Arrival> &arrival) {
    for (const Rect &rect : touched(arg, slice)) {
        arg.buffer->validity.written(rect, memory, arrival);
        arg.buffer->habits.job_wrote(arg.buffer->fraction(rect.area()));
    }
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
    const Request &request = *op.job->request;
    KernelOnRoute &kernel = *op.kernel;
    if (!op.job->failure) {
        kernel.learn(request, op, elapsed);
    }
    op.route->busy[kernel.fingerprint] += elapsed * op.occupancy_seen;
    share.fraction += op.fraction;
    share.run += elapsed;
    share.joules += policy::energy_of({.occupancy = op.occupancy_seen,
                                       .energy = &op.route->processor->energy,
                                       .added_power = kernel.added_power()},
                                      elapsed, 0);
}

/// Takes a command off its device's load, and learns from it.
void account(const Op &op) {
    Route &route = *op.route;
    if (op.kind == Op::launch) {
        route.processor->load.remove(Clock::now(), op.predicted, op.occupancy);
    } else {
        route.link(direction_of(op.kind)).remove(Clock::now(), op.predicted);
    }
    if (op.elapsed) {
        Share &share = share_of(*op.job, op.on_behalf_of != nullptr ? op.on_behalf_of : &route);
        share.energy_origin = share.route->processor->energy.origin;
        (op.kind == Op::launch ? account_launch : account_copy)(op, *op.elapsed, share);
    }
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

std::shared_ptr<Op> Commands::copy(const Op &user, Buffer &buffer, const Rect &rect, MemoryId from,
                                   MemoryId to, Clock::time_point now) {
    Route &route = topology_.owner(to != host_memory ? to : from);
    auto op = make(user.job, to != host_memory ? Op::upload : Op::download, &route);
    op->on_behalf_of = user.route;
    op->of_slice = user.of_slice;
    op->storage = &buffer.storage;
    op->mirror = &buffer.storage.mirror(route.arena);
    op->rect = rect;
    if (from != host_memory && to != host_memory) {
        op->peer = &topology_.owner(from);
        op->peer_mirror = &buffer.storage.mirror(op->peer->arena);
    }
    op->predicted = link_time(route, op->link(), op->bytes()).time;
    route.link(direction_of(op->kind)).add(now, {}, op->predicted);

    wait_for_arrivals(*op, buffer, rect, from);
    buffer.validity.copied(rect, to, op);
    buffer.habits.spend(user.route != nullptr ? user.route->arena.id : host_memory, op->predicted);
    return op;
}

void Commands::gather(Op &user, Buffer &buffer, const Rect &rect, MemoryId memory,
                      Clock::time_point now) {
    for (auto [gap, source] : buffer.validity.missing(rect, memory)) {
        if (goes_through_host(topology_, source, memory)) {
            copy(user, buffer, gap, std::exchange(source, host_memory), host_memory, now);
        }
        copy(user, buffer, gap, source, memory, now);
    }
    wait_for_arrivals(user, buffer, rect, memory);
}

std::shared_ptr<Op> Commands::launch(const std::shared_ptr<Job> &job, const Assignment &assignment,
                                     Clock::time_point now) {
    const Request &request = *job->request;
    Route &route = *assignment.kernel->route;
    auto op = make(job, Op::launch, &route);
    op->kernel = assignment.kernel;
    op->program = assignment.program;
    op->args = assignment.args;
    op->slice = assignment.slice;
    op->of_slice = request.split != nullptr;
    op->fraction = request.fraction(op->slice);
    op->occupancy = assignment.occupancy;
    op->predicted = assignment.run;
    op->needs = job->follows;
    for (const Arg &arg : op->args) {
        if (route.discrete()) {
            op->mirrors.push_back(arg.buffer ? &arg.buffer->storage.mirror(route.arena) : nullptr);
        }
        for (const Rect &rect : reads(arg.use) ? touched(arg, op->slice) : Rects()) {
            gather(*op, *arg.buffer, rect, route.arena.id, now);
        }
    }
    for (const Arg &arg : op->args) {
        if (writes(arg.use)) {
            note_write(arg, op->slice, route.arena.id, route.discrete() ? op : nullptr);
        }
    }
    // A sliced job keeps its successors back to the end, since a slice may have to be run again.
    if (!op->of_slice) {
        job->launches.push_back(op);
    }

    policy::Load &load = route.processor->load;
    load.add(now, assignment.delay, op->predicted, op->occupancy);
    if (!op->of_slice) {
        job->expected_finish =
            std::max(job->expected_finish,
                     now + policy::Load::ticks(std::max(load.wait(now), op->predicted)));
    }
    return op;
}

void Commands::write_back(const Op &launch, const Arg &arg, Clock::time_point now,
                          std::vector<std::shared_ptr<Op>> &downloads) {
    for (const Rect &rect : touched(arg, launch.slice)) {
        for (const auto &gap : arg.buffer->validity.missing(rect, host_memory)) {
            downloads.push_back(copy(launch, *arg.buffer, gap.rect, gap.source, host_memory, now));
        }
    }
}

void Commands::fold(const std::shared_ptr<Job> &job, const Arg &arg, std::vector<Buffer *> partials,
                    Clock::time_point now) {
    const auto op = make(job, Op::marker, nullptr);
    const Rects rects = touched(arg, job->request->slice);
    for (const Rect &rect : rects) {
        gather(*op, *arg.buffer, rect, host_memory, now);
        for (Buffer *partial : partials) {
            gather(*op, *partial, rect, host_memory, now);
        }
    }
    note_write(arg, job->request->slice, host_memory, nullptr);
    op->action = [&arg, rects, partials = std::move(partials)] {
        for (Buffer *partial : partials) {
            for (const Rect &rect : rects) {
                for (auto row = rect.row; row < rect.row_end(); ++row) {
                    core::fold(arg.type, arg.use,
                               arg.buffer->storage.host().address({row, rect.col}),
                               partial->storage.host().address({row, rect.col}), rect.cols);
                }
            }
        }
    };
}

void Commands::fetch(const std::shared_ptr<Job> &job, Clock::time_point now) {
    const Arg &arg = job->request->args.front();
    const auto op = make(job, Op::marker, nullptr);
    op->needs = job->follows;
    if (reads(arg.use)) {
        gather(*op, *arg.buffer, arg.view, host_memory, now);
        arg.buffer->habits.host_read();
    }
    if (writes(arg.use)) {
        arg.buffer->validity.written(arg.view, host_memory, nullptr);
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
    op.occupancy_seen = outcome.occupancy;
    op.stalled = outcome.stalled;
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
                      (op.kind != Op::launch || !op.job->failure);
    const auto blocker =
        std::ranges::find_if(op.needs | std::views::reverse, [&](const auto &need) {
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
    } else if (op.action && !op.error) {
        op.action();
    }
    auto job = std::move(op.job);
    if (op.error && !job->failure && !op.of_slice) {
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
