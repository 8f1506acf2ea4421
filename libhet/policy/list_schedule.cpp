// SPDX-License-Identifier: MIT
#include "policy/list_schedule.hpp"

#include "base/error.hpp"

#include <cmath>
#include <numeric>
#include <tuple>

namespace het::core::policy {
namespace {

bool sane(std::initializer_list<double> figures) {
    return std::ranges::all_of(figures, [](double x) { return x >= 0 && std::isfinite(x); });
}

} // namespace

void check(const TaskGraph &graph) {
    const std::size_t devices = graph.slots.size();
    const auto good_link = [](const TaskGraph::Link &link) {
        return sane({link.latency.count(), link.seconds_per_byte});
    };
    const auto good_cost = [](const std::optional<TaskGraph::Cost> &cost) {
        return !cost || sane({cost->time.count(), cost->joules.value, cost->fetch.count(),
                              cost->write_back.count()});
    };
    if (std::ranges::count(graph.slots, 0U) != 0) {
        throw Error(EINVAL, "each device of a plan needs a slot");
    }
    if (graph.links.size() != devices || !std::ranges::all_of(graph.links, [&](const auto &row) {
            return row.size() == devices && std::ranges::all_of(row, good_link);
        })) {
        throw Error(EINVAL, "a plan needs a finite link between each two of its devices");
    }
    for (std::size_t index = 0; index < graph.tasks.size(); ++index) {
        const auto &[costs, inputs, release] = graph.tasks[index];
        if (costs.size() != devices || !std::ranges::all_of(costs, good_cost)) {
            throw Error(EINVAL, "task {} needs a finite cost, or none, on each device", index);
        }
        if (!sane({release.count()})) {
            throw Error(EINVAL, "task {} needs a finite time of release", index);
        }
        if (std::ranges::none_of(costs, [](const auto &cost) { return cost.has_value(); })) {
            throw Error(EINVAL, "no device can run task {}", index);
        }
        if (std::ranges::any_of(inputs, [&](const auto &edge) { return edge.from >= index; })) {
            throw Error(EINVAL, "task {} has an input that isn't an earlier task", index);
        }
    }
}

TaskGraph::Link mean_link(const TaskGraph &graph, std::span<const std::size_t> devices) {
    TaskGraph::Link sum;
    for (const std::size_t from : devices) {
        for (const std::size_t to : devices) {
            if (from != to) {
                sum.latency += graph.links[from][to].latency;
                sum.seconds_per_byte += graph.links[from][to].seconds_per_byte;
            }
        }
    }
    const auto pairs = std::max(1.0, static_cast<double>(devices.size() * (devices.size() - 1)));
    return {sum.latency / pairs, sum.seconds_per_byte / pairs};
}

Order count_to(std::size_t count) {
    Order numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

Seconds mean_time(const TaskGraph::Task &task, std::span<const std::size_t> devices) {
    Seconds sum{};
    double count = 0;
    for (const std::size_t device : devices) {
        if (const auto &cost = task.costs[device]) {
            sum += cost->time;
            ++count;
        }
    }
    return sum / count;
}

std::vector<Seconds> upward_ranks(const TaskGraph &graph, std::span<const std::size_t> devices) {
    const auto link = mean_link(graph, devices);
    std::vector<Seconds> ranks(graph.tasks.size());
    for (std::size_t task = ranks.size(); task-- > 0;) {
        ranks[task] += mean_time(graph.tasks[task], devices);
        for (const auto &[from, bytes] : graph.tasks[task].inputs) {
            ranks[from] = std::max(ranks[from], ranks[task] + transfer(link, bytes));
        }
    }
    return ranks;
}

Order by_rank(std::span<const Seconds> ranks) {
    Order order = count_to(ranks.size());
    // As floats, ranks that differ only by rounding tie.
    std::ranges::sort(order, {}, [&](std::size_t task) {
        return std::pair(-static_cast<float>(ranks[task].count()), task);
    });
    return order;
}

Schedule by_start(Schedule schedule) {
    std::ranges::sort(schedule.entries, {}, [](const Schedule::Entry &entry) {
        return std::tuple(entry.start, entry.finish, entry.task);
    });
    return schedule;
}

ListScheduler::ListScheduler(const TaskGraph &graph)
    : graph_(graph), fetched_(graph.slots.size()), entries_(graph.tasks.size()) {
    constexpr std::size_t with_every_gap = 4096;
    constexpr std::size_t steps_otherwise = 32;
    const std::size_t count = graph.tasks.size();
    for (const unsigned slots : graph.slots) {
        busy_.emplace_back(slots, count <= with_every_gap ? 2 * count : steps_otherwise);
    }
}

Seconds ListScheduler::makespan() const {
    Seconds end{};
    std::vector<std::tuple<Seconds, std::size_t, Seconds>> outputs;
    for (const Schedule::Entry &entry : entries_) {
        end = std::max(end, entry.finish);
        const auto &cost = graph_.tasks[entry.task].costs[entry.device];
        if (cost && cost->write_back > Seconds()) {
            outputs.emplace_back(entry.finish, entry.device, cost->write_back);
        }
    }
    std::ranges::sort(outputs);
    std::vector<Seconds> written(busy_.size());
    for (const auto &[finish, device, length] : outputs) {
        written[device] = std::max(written[device], finish) + length;
        end = std::max(end, written[device]);
    }
    return end;
}

} // namespace het::core::policy
