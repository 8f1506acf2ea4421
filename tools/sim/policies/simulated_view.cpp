// SPDX-License-Identifier: MIT
#include "policies/simulated_view.hpp"

#include "policies/policies.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace het::sim {
namespace {

core::Clock::time_point on_clock(Seconds time) {
    constexpr Seconds latest{4e9};
    return core::Clock::time_point(
        std::chrono::duration_cast<core::Clock::duration>(std::min(time, latest)));
}

} // namespace

SimulatedView::SimulatedView(const Scenario &scenario, policy::Weights weights, bool sets_states)
    : platform_(scenario.platform), workload_(scenario.workload),
      objective_{weights, idle_power(platform_)}, engine_(scenario),
      pricing_(scenario, engine_.traffic(), loads_, sets_states), jobs_(workload_.size()) {
    for (Id job = workload_.size(); job-- > 0;) {
        for (const Id next : workload_.successors[job]) {
            ++jobs_[next].unfinished;
            jobs_[job].rank = std::max(jobs_[job].rank, jobs_[next].rank);
        }
        pricing_.find(job);
        jobs_[job].rank += std::ranges::min(pricing_.candidates, {}, &Candidate::time).time;
    }
    for (Id job = 0; job < workload_.size(); ++job) {
        jobs_[job].unreleased = jobs_[job].unfinished + 1;
        if (workload_.jobs[job].release <= Seconds{}) {
            count_down(job);
        }
    }
}

void SimulatedView::count_down(Id job) {
    if (--jobs_[job].unreleased == 0) {
        ready_.push_back(job);
    }
}

/// Lets the job's successors be placed.
void SimulatedView::release(Id job) {
    if (!std::exchange(jobs_[job].released, true)) {
        std::ranges::for_each(workload_.successors[job], [&](Id next) { count_down(next); });
    }
}

/// Returns whether any launch has ended.
bool SimulatedView::take_events() {
    const auto &[released, finished, ran, returned] = engine_.events();
    now_ = on_clock(engine_.now());
    std::ranges::for_each(released, [&](Id job) { count_down(job); });
    for (const Id number : ran) {
        const Launch &launch = launches_[number];
        loads_[launch.device].remove(now_, launch.run, launch.occupancy);
    }
    for (const Id job : finished) {
        jobs_[job].finished = true;
        release(job);
        std::ranges::for_each(workload_.successors[job],
                              [&](Id next) { --jobs_[next].unfinished; });
    }
    for (const Id number : returned) {
        const auto [split, part] = slices_.extract(number).mapped();
        split->slice_ended(launches_[number].device, part, now_);
    }
    return !ran.empty() || !returned.empty();
}

Run SimulatedView::run() && {
    do {
        bool progress = take_events();
        if (progress) {
            scheduler_.on_progress(now_);
        }
        while (std::exchange(progress, false) || !ready_.empty()) {
            for (const Id job : std::exchange(ready_, {})) {
                scheduler_.on_ready(job, now_);
            }
            scheduler_.dispatch(now_);
        }
    } while (engine_.step());
    return std::move(engine_).finish();
}

sched::Priority SimulatedView::begin_waiting(sched::JobId job, std::size_t /*others*/) {
    return {on_clock(workload_.jobs[job].due), jobs_[job].rank.count(), job};
}

policy::Objective SimulatedView::objective(sched::JobId job) {
    policy::Objective result = objective_;
    if (const Seconds due = workload_.jobs[job].due; due.count() != model::unlimited) {
        result.deadline = due - engine_.now();
    }
    return result;
}

bool SimulatedView::find_candidates(sched::JobView &view, std::span<const Seconds> held) {
    constexpr double most_groups = 1U << 20U;
    job_ = static_cast<Id>(view.id);
    const Task &task = workload_.task_of(job_);
    const bool has_deadline = workload_.jobs[job_].due.count() != model::unlimited;
    view.inputs_ready = jobs_[job_].inputs_ready - engine_.now();
    view.groups = static_cast<std::uint64_t>(std::clamp(task.work.items, 1.0, most_groups));
    view.may_split = task.divisible && !has_deadline && jobs_[job_].unfinished == 0;
    view.has_successors = !workload_.successors[job_].empty();
    if (held.empty() || has_deadline || objective_.weights.energy > 0) {
        pricing_.find(job_);
    } else {
        pricing_.find_likely(job_, held, view.inputs_ready, now_);
    }
    for (const Candidate &candidate : pricing_.candidates) {
        view.candidates.push_back({.processor = candidate.device,
                                   .discrete = is_discrete(candidate.device),
                                   .rough_time = candidate.time});
    }
    return true;
}

void SimulatedView::price(sched::JobView &view, policy::GroupRange part, bool /*in_full*/,
                          std::span<policy::Option> options) {
    pricing_.price(job_, static_cast<double>(part.size()) / static_cast<double>(view.groups),
                   options);
}

model::Timing SimulatedView::sliced_timing(std::size_t index) const {
    const Candidate &candidate = pricing_.candidates[index];
    return workload_.task_of(job_)
        .timing(platform_, candidate.device, true)
        .value_or(candidate.timing);
}

sched::SliceTimes SimulatedView::slice_times(std::size_t candidate,
                                             const policy::Option & /*option*/) {
    const model::Device &device = platform_.devices[pricing_.candidates[candidate].device];
    return {sliced_timing(candidate).total(),
            std::max<double>(device.lanes, device.slots()) / workload_.task_of(job_).work.items};
}

void SimulatedView::launch(sched::JobId id, const sched::Placement &placement) {
    const auto device = static_cast<Id>(placement.processor);
    const bool discrete = is_discrete(device);
    policy::Estimate estimate;
    policy::weigh(objective(id), {placement.option, 1}, {&estimate, 1});
    // As in libhet, a job that waits for another device doesn't hold up the later ones on its own.
    const bool in_order =
        discrete && std::ranges::all_of(workload_.needs[job_], [&](const Need &need) {
            return need.job == none || jobs_[need.job].finished ||
                   jobs_[need.job].queued_on == device;
        });
    jobs_[job_].queued_on = in_order ? device : none;
    engine_.place({job_, device, estimate.state, in_order});
    launches_.push_back({device, placement.run, placement.occupancy});
    // Behind any device but the cores, successors can queue up at once.
    if (discrete) {
        for (const Id next : workload_.successors[job_]) {
            jobs_[next].inputs_ready =
                std::max(jobs_[next].inputs_ready, engine_.now() + placement.finish);
        }
        release(job_);
    }
}

void SimulatedView::launch_slice(sched::Split &split, const sched::Placement &placement,
                                 policy::GroupRange part) {
    const auto device = static_cast<Id>(placement.processor);
    const bool discrete = is_discrete(device);
    const double fraction = split.fraction(part.size());
    model::Timing timing = sliced_timing(placement.candidate);
    timing.compute *= std::clamp(slice_times(placement.candidate, {}).min_fraction, fraction, 1.0);
    timing.memory *= fraction;
    timing.overhead += discrete ? Seconds{} : core::tuning::host_slice_overhead;
    slices_[engine_.place_slice({job_, device, platform_.devices[device].fastest(), discrete},
                                fraction, timing, split.unassigned.empty())] = {&split, part};
    launches_.push_back({device, placement.run, placement.occupancy});
}

Run run_queue(const Scenario &scenario, policy::Weights weights, bool sets_states) {
    return SimulatedView(scenario, weights, sets_states).run();
}

} // namespace het::sim
