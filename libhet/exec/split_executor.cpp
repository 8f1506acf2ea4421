// SPDX-License-Identifier: MIT
#include "exec/split_executor.hpp"

#include "base/reduction.hpp"

#include <algorithm>
#include <utility>

namespace het::core {
namespace {

bool any_arg(const JobDetail &detail, bool (*test)(Use)) {
    return std::ranges::any_of(detail.args,
                               [&](const Arg &arg) { return arg.buffer && test(arg.use); });
}

} // namespace

bool SplitExecutor::LaunchedSlice::over() const {
    return launch->done &&
           std::ranges::all_of(downloads, [](const auto &command) { return command->done; });
}

Failure SplitExecutor::LaunchedSlice::error() const {
    const auto failed =
        std::ranges::find_if(downloads, [](const auto &command) { return command->lost; });
    return launch->outcome.error || failed == downloads.end() ? launch->outcome.error
                                                              : (*failed)->outcome.error;
}

void SplitExecutor::begin(Job &job, sched::Split &split) {
    job.state = JobState::splitting;
    runs_.push_back({&job, &split});
}

SplitExecutor::Participant &SplitExecutor::participant(Run &run, DeviceBackend &backend) {
    const auto found = std::ranges::find(run.participants, &backend, &Participant::backend);
    if (found != run.participants.end()) {
        return *found;
    }
    JobDetail &detail = *run.job->detail;
    const auto args = std::make_shared<ShortList<Arg>>(detail.args);
    detail.kept.push_back(args);
    for (Arg &arg : *args) {
        if (!arg.buffer || !reduces(arg.use)) {
            continue;
        }
        const Shape shape = arg.buffer->shape();
        arg.buffer = std::make_shared<StoredBuffer>(shape, nullptr, false);
        if (arg.use != HET_REDUCE_SUM) {
            fill_identity(shape.type, arg.use, stored(arg).storage.host().address({}),
                          shape.whole().area());
            stored(arg).validity.written(shape.whole(), host_memory, nullptr);
        }
    }
    return run.participants.emplace_back(Participant{&backend, args});
}

std::uint64_t SplitExecutor::groups_that_fit(JobDetail &detail, const DeviceBackend &backend,
                                             policy::GroupRange part) {
    const auto boxes = [&](std::uint64_t count) {
        return boxes_for(detail, detail.part({part.first, part.first + count}), backend);
    };
    const Arena &arena = backend.arena;
    if (const auto error = lack_of_room(boxes(1), arena)) {
        detail.refusals.push_back({backend.id, to_failure(*error)});
        return 0;
    }
    // All slices share what the first work-group needs. Evicted blocks take a while to leave.
    const std::uint64_t least = bytes_of(boxes(1));
    const std::uint64_t most =
        least + ((arena.capacity - least) / (tuning::pipeline_depth * 3 / 2));
    std::uint64_t count = part.size();
    while (count > 1 && (bytes_of(boxes(count)) > most || lack_of_room(boxes(count), arena))) {
        count /= 2;
    }
    return count;
}

void SplitExecutor::launch(const sched::Split &split, const sched::Placement &placement,
                           Launcher::Target target, policy::GroupRange part, bool oversize,
                           Clock::time_point now) {
    Run &run = *std::ranges::find(runs_, &split, &Run::split);
    Job &job = *run.job;
    DeviceBackend &backend = *target.kernel->backend;
    const bool discrete = backend.discrete();
    LaunchedSlice slice{.part = part,
                        .outputs_go_to_host = !discrete || !any_arg(*job.detail, reduces),
                        .spills = backend.arena.spills};
    std::vector<const Arg *> to_download;
    for (const Arg &arg : job.detail->args) {
        if (!discrete || !arg.buffer || reduces(arg.use)) {
            continue;
        }
        for (const Rect &rect : reads(arg.use) ? touched(arg, target.slice) : Rects()) {
            slice.inputs_on_host &= stored(arg).validity.missing(rect, host_memory).empty();
        }
        if (writes(arg.use)) {
            if (oversize || pricing_.destination_of(job, arg, target.slice).is_likely_the_host()) {
                to_download.push_back(&arg);
            } else {
                slice.outputs_go_to_host = false;
            }
        }
    }

    Participant &own = participant(run, backend);
    target.args = *own.args;
    slice.launch = launcher_.launch(job, placement, target, now);
    for (const Arg *arg : to_download) {
        for (const Rect &rect : touched(*arg, target.slice)) {
            builder_.download({job, &backend, true, Command::Purpose::job, &slice.downloads},
                              stored(*arg), rect, now);
        }
    }
    slice.launch->spares_a_core =
        !discrete &&
        (target.spares_a_core || std::ranges::any_of(run.participants, [](const Participant &each) {
             return each.backend->discrete() && !each.in_flight.empty();
         }));
    own.in_flight.push_back(std::move(slice));
}

/// Gives back a slice of a lost device, if running it again gives the same result.
bool SplitExecutor::run_again(Run &run, const LaunchedSlice &slice) {
    const JobDetail &detail = *run.job->detail;
    const Command &launch = *slice.launch;
    const bool host_overwritten = (!slice.downloads.empty() && !launch.outcome.error) ||
                                  launch.backend->arena.spills != slice.spills;
    if (!slice.inputs_on_host ||
        (host_overwritten && any_arg(detail, [](Use use) { return use == HET_UPDATE; }))) {
        return false;
    }
    for (const Arg &arg : detail.args) {
        for (const Rect &rect : arg.use == HET_UPDATE ? touched(arg, launch.slice) : Rects()) {
            stored(arg).validity.written(rect, host_memory, nullptr);
        }
    }
    if (launch.worked()) {
        std::ranges::find(*run.job->shares, launch.backend->id, &Share::backend)->fraction -=
            launch.fraction;
    }
    run.split->run_again(slice.part);
    return true;
}

void SplitExecutor::collect(Run &run, Participant &from, Clock::time_point now) {
    Job &job = *run.job;
    const Failure &lost = from.backend->broken;
    for (; !from.in_flight.empty() && from.in_flight.front().over(); from.in_flight.pop_front()) {
        LaunchedSlice &slice = from.in_flight.front();
        run.split->slice_ended(from.backend->processor->index, slice.part, now);
        if (slice.launch->taken_back) {
            run.split->run_again(slice.part);
        } else if (const Failure error = slice.error(); error && !lost) {
            job.failure = job.failure ? job.failure : error;
        } else if (error || !slice.outputs_go_to_host) {
            from.resident.push_back(std::move(slice));
        }
    }
    if (!lost || !from.in_flight.empty()) {
        return;
    }
    for (const LaunchedSlice &slice : std::exchange(from.resident, {})) {
        if (!job.failure && !run_again(run, slice)) {
            job.failure = lost;
        }
    }
}

void SplitExecutor::collect(Clock::time_point now) {
    // No slice may be cut while an earlier one is on its way back to the rest.
    const auto comes_back = [](const LaunchedSlice &slice) {
        return slice.launch->done ? slice.launch->taken_back : slice.launch->lacks_block();
    };
    for (Run &run : runs_) {
        run.split->paused = false;
        for (Participant &each : run.participants) {
            collect(run, each, now);
            run.split->paused |= std::ranges::any_of(each.in_flight, comes_back);
        }
        run.split->failed = run.job->failure != nullptr;
    }
}

void SplitExecutor::end(const sched::Split &split, Clock::time_point now) {
    const auto run = std::ranges::find(runs_, &split, &Run::split);
    Job &job = *run->job;
    const auto &args = job.detail->args;
    for (std::size_t index = 0; index < args.size() && !job.failure; ++index) {
        if (!args[index].buffer || !reduces(args[index].use)) {
            continue;
        }
        std::vector<Buffer *> partials;
        for (const Participant &each : run->participants) {
            if (!each.backend->broken) {
                partials.push_back((*each.args)[index].buffer.get());
            }
        }
        builder_.fold(job, args[index], std::move(partials), now);
    }
    runs_.erase(run);
    builder_.seal(job);
}

} // namespace het::core
