// SPDX-License-Identifier: MIT
// Planning a recorded graph, and submitting its jobs.
#include "context/runtime.hpp"
#include "exec/fused_launch.hpp"

#include <bit>

namespace het::core {
namespace {

policy::TaskGraph::Link link_of(DeviceBackend &backend, policy::Direction direction, bool pinned) {
    constexpr std::uint64_t sample = 4U << 20U;
    const Seconds time = link_time(backend, link_kind(direction, pinned), sample).time;
    return {backend.profile.dispatch + backend.profile.least_run, time.count() / sample};
}

} // namespace

PlanInput Runtime::input(const Recording &recording) {
    const bool pinned = std::ranges::all_of(
        recording.buffers(), [](const auto &buffer) { return buffer->storage.pinned(); });
    PlanInput result;
    for (const Recording::Node &node : recording.nodes()) {
        require_threads(node.task.kernel.get());
        const Trial trial(*this, node.task);
        Lock lock(mutex_);
        prepare_all(trial.job(), lock, false);
        result.objective = scheduler_.objective_for(trial.job());
        auto &estimates = result.estimates.emplace_back();
        for (const auto &[candidate, option] : scheduler_.estimates(trial.job())) {
            // Until it has run, a job is taken to fill the cores if it has work-items for them.
            const bool wide = candidate.backend().discrete() ||
                              (node.task.work.items > 1 && option.occupancy > 0.5);
            estimates.push_back({&candidate.backend(), candidate.build->program.get(),
                                 option.run.time, policy::energy_of(option, option.run.time, 0),
                                 wide});
        }
    }
    const Lock lock(mutex_);
    for (const Processor &processor : topology_.processors()) {
        DeviceBackend &backend = *processor.backends.front();
        result.slots.push_back(backend.discrete() ? 1 : backend.info().units);
        result.capacities.push_back(backend.discrete() ? backend.arena.capacity : 0);
        result.transfers.push_back(
            backend.discrete() ? TransferCost{link_of(backend, policy::Direction::upload, pinned),
                                              link_of(backend, policy::Direction::download, pinned)}
                               : TransferCost{});
    }
    if (result.slots.empty()) {
        throw Error(ENODEV, "the context has no device");
    }
    return result;
}

void Runtime::plan_when_due(Graph &graph, std::span<Buffer *const> buffers) {
    std::vector<Traffic> traffic(buffers.size());
    Lock lock(mutex_);
    for (std::size_t index = 0; index < buffers.size(); ++index) {
        const policy::AccessStats &stats = buffers[index]->stats;
        const Graph::Seen now{buffers[index], stats.host_writes(), stats.host_reads()};
        if (const auto before = std::exchange(graph.seen[index], now);
            before.buffer == now.buffer) {
            traffic[index] = {now.host_writes != before.host_writes,
                              now.host_reads != before.host_reads};
        }
    }
    const bool lost = std::ranges::any_of(graph.plan.backends(), [](const DeviceBackend *backend) {
        return backend->broken != nullptr;
    });
    lock.unlock();
    // Times are learned fast at first, and then hardly change.
    if (lost || graph.replays == 0 || std::has_single_bit(graph.replays)) {
        graph.plan.revise(graph.recording, input(graph.recording), traffic,
                          static_cast<double>(graph.replays + 1));
    }
    ++graph.replays;
}

/// The fused job keeps its place in the graph, so its members need only follow one another.
void Runtime::submit_members(Job &fused) {
    JobDetail &detail = *fused.detail;
    for (const JobDesc &task : detail.sequence->members(detail.args)) {
        const auto templ = std::make_shared<LaunchTemplate>(task);
        JobRef member = templ->make_job(values_of(task.args));
        member->internal = true;
        adopt(*member);
        if (detail.unfused.empty()) {
            expand(*member).follows = detail.follows;
            ready_.push_back(member.get());
        } else {
            follow(*member, *detail.unfused.back());
        }
        detail.unfused.push_back(std::move(member));
    }
    follow(fused, *detail.unfused.back());
}

JobRef Runtime::replay(Graph &graph, std::span<Buffer *const> buffers,
                       std::span<Job *const> after) {
    const Recording &recording = graph.recording;
    const bool swapped =
        !std::ranges::equal(buffers, recording.buffers(), {}, {}, &std::shared_ptr<Buffer>::get);
    const auto ending = std::make_shared<LaunchTemplate>(JobDesc{});
    JobRef end = ending->make_job({});
    end->ends_replay = true;
    wait_for_room();

    std::unique_lock planning(graph.mutex);
    plan_when_due(graph, buffers);
    std::vector<JobRef> members;
    std::vector<Value> values;
    for (const ReplayPlan::Step &step : graph.plan.steps()) {
        values = step.values;
        for (Value &value : std::span(values).first(swapped ? values.size() : 0)) {
            if (const auto index = recording.index_of(value.operand.buffer)) {
                value.operand.buffer = buffers[*index];
            }
        }
        members.push_back(step.templ->make_job(values));
    }

    Deferred deferred;
    Jobs earlier;
    Lock lock(mutex_);
    for (std::size_t index = 0; index < members.size(); ++index) {
        earlier.assign(after.begin(), after.end());
        for (const std::size_t step : graph.plan.steps()[index].after) {
            earlier.push_back(members[step].get());
        }
        enter(*members[index], earlier);
    }
    earlier.resize(members.size());
    std::ranges::transform(members, earlier.begin(), &JobRef::get);
    expand(*end).members = std::move(members);
    enter(*end, earlier.empty() ? after : earlier);
    settle(deferred, false);
    lock.unlock();
    planning.unlock();
    run_deferred(deferred);
    return end;
}

} // namespace het::core
