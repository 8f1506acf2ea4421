// SPDX-License-Identifier: MIT
// Planning a recorded graph, and submitting its jobs.
#include "runtime/runtime.hpp"
#include "runtime/sequence.hpp"

#include <bit>

namespace het::core {
namespace {

policy::TaskGraph::Link link_of(Route &route, policy::Direction direction, bool pinned) {
    constexpr std::uint64_t sample = 4U << 20U;
    const Seconds time = link_time(route, link_kind(direction, pinned), sample).time;
    return {route.profile.dispatch + route.profile.least_run, time.count() / sample};
}

} // namespace

Survey Runtime::survey(const Recording &recording) {
    const bool pinned = std::ranges::all_of(
        recording.buffers(), [](const auto &buffer) { return buffer->storage.pinned(); });
    Survey result;
    for (const Recording::Node &node : recording.nodes()) {
        require_threads(node.task.kernel.get());
        const Trial trial(*this, node.task);
        Lock lock(mutex_);
        prepare_all(trial.job(), lock, false);
        result.machine = scheduler_.machine_for(trial.job());
        auto &quotes = result.quotes.emplace_back();
        for (const auto &[offer, option] : scheduler_.quotes(trial.job())) {
            // Until it has run, a job is taken to fill the cores if it has work-items for them.
            const bool wide =
                offer.route().discrete() || (node.task.work.items > 1 && option.occupancy > 0.5);
            quotes.push_back({&offer.route(), offer.build->program.get(), option.run.time,
                              policy::energy_of(option, option.run.time, 0), wide});
        }
    }
    const Lock lock(mutex_);
    for (const Processor &processor : topology_.processors()) {
        Route &route = *processor.routes.front();
        result.slots.push_back(route.discrete() ? 1 : route.info().units);
        result.capacities.push_back(route.discrete() ? route.arena.capacity : 0);
        result.tolls.push_back(route.discrete()
                                   ? Toll{link_of(route, policy::Direction::upload, pinned),
                                          link_of(route, policy::Direction::download, pinned)}
                                   : Toll{});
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
        const policy::Habits &habits = buffers[index]->habits;
        const Graph::Seen now{buffers[index], habits.host_writes(), habits.host_reads()};
        if (const auto before = std::exchange(graph.seen[index], now);
            before.buffer == now.buffer) {
            traffic[index] = {now.host_writes != before.host_writes,
                              now.host_reads != before.host_reads};
        }
    }
    const bool lost = std::ranges::any_of(
        graph.plan.routes(), [](const Route *route) { return route->broken != nullptr; });
    lock.unlock();
    // Times are learned fast at first, and then hardly change.
    if (lost || graph.replays == 0 || std::has_single_bit(graph.replays)) {
        graph.plan.revise(graph.recording, survey(graph.recording), traffic,
                          static_cast<double>(graph.replays + 1));
    }
    ++graph.replays;
}

/// The fused job keeps its place in the graph, so its members need only follow one another.
void Runtime::submit_members(Job &fused) {
    Request &request = *fused.request;
    for (const Task &task : request.sequence->members(request.args)) {
        const auto form = std::make_shared<Form>(task);
        JobRef member = form->make_job(values_of(task.args));
        member->internal = true;
        adopt(*member);
        if (request.unfused.empty()) {
            expand(*member).follows = request.follows;
            ready_.push_back(member.get());
        } else {
            follow(*member, *request.unfused.back());
        }
        request.unfused.push_back(std::move(member));
    }
    follow(fused, *request.unfused.back());
}

JobRef Runtime::replay(Graph &graph, std::span<Buffer *const> buffers,
                       std::span<Job *const> after) {
    const Recording &recording = graph.recording;
    const bool swapped =
        !std::ranges::equal(buffers, recording.buffers(), {}, {}, &std::shared_ptr<Buffer>::get);
    const auto ending = std::make_shared<Form>(Task{});
    JobRef end = ending->make_job({});
    end->ends_replay = true;
    wait_for_room();

    std::unique_lock planning(graph.mutex);
    plan_when_due(graph, buffers);
    std::vector<JobRef> members;
    std::vector<Value> values;
    for (const Plan::Step &step : graph.plan.steps()) {
        values = step.values;
        for (Value &value : std::span(values).first(swapped ? values.size() : 0)) {
            if (const auto index = recording.index_of(value.operand.buffer)) {
                value.operand.buffer = buffers[*index];
            }
        }
        members.push_back(step.form->make_job(values));
    }

    Effects effects;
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
    settle(effects, false);
    lock.unlock();
    planning.unlock();
    carry_out(effects);
    return end;
}

} // namespace het::core
