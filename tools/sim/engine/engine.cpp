// SPDX-License-Identifier: MIT
#include "engine/engine.hpp"

#include "base/error.hpp"

namespace het::sim {

using Timer = Timeline::Timer;

Engine::Engine(const Scenario &scenario)
    : platform_(scenario.platform), workload_(scenario.workload), timeline_(platform_),
      traffic_(scenario, timeline_), jobs_(workload_.size()), queues_(platform_.devices.size()) {
    timeline_.run.finishes.resize(jobs_.size(), Seconds(model::unlimited));
    timeline_.run.device_joules.resize(queues_.size());
    timeline_.run.fabric_bytes.resize(platform_.fabrics.size());
    for (Id job = 0; job < workload_.size(); ++job) {
        for (const Id next : workload_.successors[job]) {
            ++jobs_[next].blockers;
        }
        if (workload_.jobs[job].release > Seconds{}) {
            ++jobs_[job].blockers;
            timeline_.set(workload_.jobs[job].release, Timer::release, job);
        }
    }
    for (Id zone = 0; zone < platform_.zones.size(); ++zone) {
        Watts idle;
        std::size_t levels = 0;
        for (const model::Device &device : platform_.devices) {
            idle += device.zone == zone ? device.energy.idle : Watts{};
            levels = std::max(levels, device.zone == zone ? device.fastest() : 0);
        }
        heat_.emplace_back(platform_.zones[zone], idle, levels);
        timeline_.set({}, Timer::governor, zone);
    }
}

Id Engine::add_execution(const Placement &placement, const model::Timing &timing) {
    const auto execution = static_cast<Id>(executions_.size());
    executions_.push_back(
        {.job = placement.job,
         .device = placement.device,
         .timing = timing,
         .slots = workload_.task_of(placement.job).slots_on(platform_.devices[placement.device]),
         .state = static_cast<std::uint8_t>(placement.state),
         .in_order = placement.in_order});
    if (placement.in_order) {
        queues_[placement.device].pending.push_back(execution);
    }
    return execution;
}

void Engine::fetch(Id execution, Id datum, double part) {
    const model::Device &device = platform_.devices[executions_[execution].device];
    const bool in_place = workload_.data[datum].producer == none &&
                          reads_in_place(platform_, device, traffic_.origin(datum));
    if ((part < 1 || in_place) && !traffic_.is_in(datum, device.memory)) {
        datum = traffic_.cut(datum, part, traffic_.origin(datum));
    }
    executions_[execution].waiting +=
        traffic_.want(datum, device.memory, executions_[execution].job, execution) ? 1 : 0;
}

Id Engine::place(const Placement &placement) {
    const Id job = placement.job;
    const auto timing = workload_.task_of(job).timing(platform_, placement.device);
    if (!timing) {
        throw core::Error(EINVAL, "{} can't run '{}'", platform_.devices[placement.device].name,
                          workload_.name_of(job));
    }
    const Id execution = jobs_[job].execution = add_execution(placement, *timing);
    for (const Need &need : workload_.needs[job]) {
        if (need.datum != none) {
            fetch(execution, need.datum, 1);
        }
    }
    for (const Id datum : workload_.outputs[job]) {
        traffic_.expect(datum, platform_.devices[placement.device].memory);
        if (workload_.data[datum].result) {
            traffic_.want(datum, host_memory, job, none);
        }
    }
    if (jobs_[job].blockers == 0) {
        resolve_wait(execution);
    }
    return execution;
}

Id Engine::place_slice(const Placement &placement, double fraction, const model::Timing &timing,
                       bool last) {
    const Id execution = add_execution(placement, timing);
    executions_[execution].fraction = fraction;
    executions_[execution].slice = true;
    ++jobs_[placement.job].slices;
    jobs_[placement.job].all_slices_placed = last;
    for (const Need &need : workload_.needs[placement.job]) {
        if (need.datum != none) {
            fetch(execution, need.datum, workload_.data[need.datum].shared ? 1 : fraction);
        }
    }
    resolve_wait(execution);
    return execution;
}

void Engine::unblock(Id job) {
    if (--jobs_[job].blockers == 0 && jobs_[job].execution != none) {
        resolve_wait(jobs_[job].execution);
    }
}

void Engine::resolve_wait(Id execution) {
    Execution &counted = executions_[execution];
    if (--counted.waiting != 0) {
        return;
    }
    if (counted.returning) {
        events_.returned.push_back(execution);
        if (JobState &job = jobs_[counted.job]; --job.slices == 0 && job.all_slices_placed) {
            for (const Id datum : workload_.outputs[counted.job]) {
                traffic_.expect(datum, host_memory);
            }
            finish_job(counted.job);
        }
        return;
    }
    if (!counted.in_order) {
        queues_[counted.device].pending.push_back(execution);
    }
    start_queued(counted.device);
}

void Engine::start_queued(Id device) {
    DeviceQueue &queue = queues_[device];
    const model::Device &on = platform_.devices[device];
    while (!queue.pending.empty()) {
        const Id next = queue.pending.front();
        Execution &execution = executions_[next];
        if (execution.waiting != 0 || queue.busy_slots + execution.slots > on.slots()) {
            return;
        }
        queue.pending.pop_front();
        queue.busy_slots += execution.slots;
        // A job that was queued behind another has been dispatched meanwhile.
        const Seconds lead =
            queue.last_end == now() || execution.slots == 0 ? Seconds{} : on.dispatch;
        const bool memory_bound = execution.timing.memory >= time_in(execution, execution.state) -
                                                                 execution.timing.overhead &&
                                  execution.timing.memory > Seconds{};
        execution.span = timeline_.begin(
            {.lead = lead,
             .alone = time_in(execution, execution.state),
             .size = execution.fraction,
             .job = execution.job,
             .where = device,
             .own = memory_bound ? limit_of(on.path, {Limit::device_bandwidth, device},
                                            Limit::device_latency)
                                 : Limit{Limit::compute, device},
             .state = execution.state});
        if (lead > Seconds{}) {
            timeline_.set(now() + lead, Timer::dispatched, next);
        } else {
            start(next);
        }
    }
}

void Engine::start(Id execution) {
    Execution &started = executions_[execution];
    account_power(started, true);
    timeline_.flows.add(now(), started.span, execution, platform_.devices[started.device].path,
                        workload_.task_of(started.job).work.bytes * started.fraction,
                        time_in(started, started.running_state));
}

void Engine::ran(Id execution) {
    Execution &ended = executions_[execution];
    const model::Device &device = platform_.devices[ended.device];
    const double bytes = workload_.task_of(ended.job).work.bytes * ended.fraction;
    timeline_.end(ended.span);
    account_power(ended, false);
    timeline_.run.device_joules[ended.device] += Joules{bytes * device.path.joules_per_byte};
    for (const std::size_t fabric : device.path.fabrics) {
        timeline_.run.fabric_bytes[fabric] += bytes;
    }
    queues_[ended.device].busy_slots -= ended.slots;
    queues_[ended.device].last_end = now();
    events_.ran.push_back(execution);
    if (ended.slice) {
        ended.returning = true;
        ended.waiting = 1;
        for (const Id datum : workload_.outputs[ended.job]) {
            const Id part = traffic_.cut(datum, ended.fraction, device.memory);
            ended.waiting += traffic_.want(part, host_memory, ended.job, execution) ? 1 : 0;
        }
        resolve_wait(execution);
    } else {
        finish_job(ended.job);
    }
    start_queued(ended.device);
}

void Engine::finish_job(Id job) {
    timeline_.run.finishes[job] = now();
    events_.finished.push_back(job);
    for (const Id datum : workload_.outputs[job]) {
        traffic_.made(datum);
    }
    for (const Need &need : workload_.needs[job]) {
        if (need.datum != none) {
            traffic_.used(need.datum);
        }
    }
    for (const Id next : workload_.successors[job]) {
        unblock(next);
    }
}

void Engine::on_timer(const Timer &timer) {
    switch (timer.kind) {
    case Timer::release:
        timeline_.cause = none;
        events_.released.push_back(timer.subject);
        unblock(timer.subject);
        break;
    case Timer::dispatched:
        start(timer.subject);
        break;
    case Timer::set_up:
        traffic_.set_up(timer.subject);
        break;
    case Timer::copied:
        traffic_.copied(timer.subject);
        break;
    case Timer::governor:
        govern(timer.subject);
        break;
    }
}

bool Engine::step() {
    for (auto *list : {&events_.released, &events_.finished, &events_.ran, &events_.returned}) {
        list->clear();
    }
    auto &timers = timeline_.timers;
    // Each governor always has a timer set.
    if (timeline_.flows.active().empty() && timers.size() == heat_.size()) {
        return false;
    }
    ++timeline_.run.events;
    const Seconds due = timeline_.flows.next(now());
    timeline_.now = timers.empty() ? due : std::min(due, timers.top().at);
    if (due == now()) {
        const Flows::Flow flow = timeline_.flows.take();
        Span &span = timeline_.run.spans[flow.span];
        if (flow.slowed_by != none && span.slowed_by.kind != Limit::heat) {
            span.slowed_by = {Limit::fabric, flow.slowed_by};
        }
        span.copy ? traffic_.copied(flow.owner) : ran(flow.owner);
    } else {
        const Timer timer = timers.top();
        timers.pop();
        on_timer(timer);
    }
    for (std::size_t next = 0; next != traffic_.served.size();) {
        resolve_wait(traffic_.served[next++]); // which may serve more
    }
    traffic_.served.clear();
    return true;
}

Run Engine::finish() && {
    Run &run = timeline_.run;
    for (Id job = 0; job < workload_.size(); ++job) {
        if (run.finishes[job].count() == model::unlimited) {
            throw std::logic_error(
                fmt::format("the simulation ended before '{}' had run", workload_.name_of(job)));
        }
        run.missed += is_late(workload_.jobs[job], run.finishes[job]) ? 1 : 0;
    }
    run.joules += platform_.idle * run.makespan;
    for (std::size_t device = 0; device < queues_.size(); ++device) {
        run.joules += run.device_joules[device] +=
            platform_.devices[device].energy.idle * run.makespan;
    }
    for (Heat &zone : heat_) {
        zone.draw(now(), {});
        run.heat.push_back(zone.record());
    }
    return std::move(run);
}

} // namespace het::sim
