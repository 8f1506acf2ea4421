// SPDX-License-Identifier: MIT
#include "policy/heft.hpp"

#include "base/error.hpp"
#include "policy/occupancy.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <span>
#include <tuple>

namespace het::core::policy {
namespace {

using Entry = Schedule::Entry;
using Order = std::vector<std::size_t>;

constexpr Seconds never{std::numeric_limits<double>::infinity()};

bool sane(std::initializer_list<double> figures) {
    return std::ranges::all_of(figures, [](double x) { return x >= 0 && std::isfinite(x); });
}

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
        const auto &[costs, inputs] = graph.tasks[index];
        if (costs.size() != devices || !std::ranges::all_of(costs, good_cost)) {
            throw Error(EINVAL, "task {} needs a finite cost, or none, on each device", index);
        }
        if (std::ranges::none_of(costs, [](const auto &cost) { return cost.has_value(); })) {
            throw Error(EINVAL, "no device can run task {}", index);
        }
        if (std::ranges::any_of(inputs, [&](const auto &edge) { return edge.from >= index; })) {
            throw Error(EINVAL, "task {} has an input that isn't an earlier task", index);
        }
    }
}

Seconds transfer(const TaskGraph::Link &link, std::uint64_t bytes) {
    return link.latency + Seconds(link.seconds_per_byte * static_cast<double>(bytes));
}

Seconds transfer(const TaskGraph &graph, std::size_t from, std::size_t to, std::uint64_t bytes) {
    return from == to ? Seconds() : transfer(graph.links[from][to], bytes);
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

/// By falling upward rank: the longest way from a task to the end, at the mean costs of `devices`.
/// No task outranks its inputs, and they win a tie.
Order by_rank(const TaskGraph &graph, std::span<const std::size_t> devices) {
    const auto link = mean_link(graph, devices);
    std::vector<Seconds> ranks(graph.tasks.size());
    for (std::size_t task = ranks.size(); task-- > 0;) {
        Seconds sum{};
        double count = 0;
        for (const std::size_t device : devices) {
            if (const auto &cost = graph.tasks[task].costs[device]) {
                sum += cost->time;
                ++count;
            }
        }
        ranks[task] += sum / count;
        for (const auto &[from, bytes] : graph.tasks[task].inputs) {
            ranks[from] = std::max(ranks[from], ranks[task] + transfer(link, bytes));
        }
    }
    Order order = count_to(ranks.size());
    // As floats, ranks that differ only by rounding tie.
    std::ranges::sort(order, {}, [&](std::size_t task) {
        return std::pair(-static_cast<float>(ranks[task].count()), task);
    });
    return order;
}

/// By task and device: the least time from its finish there to the graph's, were no device ever
/// busy. This is PEFT's optimistic cost table (Arabnejad and Barbosa, 2014). With it a task doesn't
/// leave a device for a gain that the way back would cost, and a chain's plan is the best there is.
std::vector<Seconds> least_tails(const TaskGraph &graph) {
    const std::size_t devices = graph.slots.size();
    std::vector<Seconds> tails(graph.tasks.size() * devices);
    std::vector<Seconds> from_start(devices);
    for (std::size_t task = graph.tasks.size(); task-- > 0;) {
        for (std::size_t device = 0; device < devices; ++device) {
            const auto &cost = graph.tasks[task].costs[device];
            from_start[device] =
                cost ? cost->time + std::max(cost->write_back, tails[task * devices + device])
                     : never;
        }
        for (const auto &[input, bytes] : graph.tasks[task].inputs) {
            for (std::size_t from = 0; from < devices; ++from) {
                Seconds least = never;
                for (std::size_t to = 0; to < devices; ++to) {
                    least = std::min(least, transfer(graph, from, to, bytes) + from_start[to]);
                }
                tails[input * devices + from] = std::max(tails[input * devices + from], least);
            }
        }
    }
    return tails;
}

/// Totals that no plan on `device` alone can beat, or nothing if it can't run every task.
std::optional<Schedule> least_alone(const TaskGraph &graph, std::size_t device) {
    constexpr double for_rounding = 1 - 1e-9;
    Schedule least;
    for (const auto &task : graph.tasks) {
        const auto &cost = task.costs[device];
        if (!cost) {
            return std::nullopt;
        }
        least.makespan += cost->time * for_rounding / (cost->wide ? 1 : graph.slots[device]);
        least.joules += cost->joules * for_rounding;
    }
    return least;
}

/// What a task on one device would come to.
struct Choice {
    Entry entry;
    const TaskGraph::Cost *cost = nullptr;
    Seconds hops{}; ///< the latencies of its inputs from other devices
    unsigned crossings = 0;
};

/// Places tasks one by one. Each device fetches one thing at a time, and so it writes back.
class ListScheduler {
public:
    explicit ListScheduler(const TaskGraph &graph)
        : graph_(graph), busy_(graph.slots.begin(), graph.slots.end()),
          fetched_(graph.slots.size()), entries_(graph.tasks.size()) {}

    /// Gives each task to that of `devices` whose Choice has the least `score`, or in a tie has the
    /// most of its inputs. The entries are left by task.
    template <class Score>
    Schedule run(const Order &order, std::span<const std::size_t> devices, Score score) && {
        Joules joules;
        for (const std::size_t task : order) {
            Choice best;
            for (const std::size_t device : devices) {
                if (const auto &cost = graph_.tasks[task].costs[device]) {
                    const Choice choice = consider(task, device, *cost);
                    if (best.cost == nullptr || std::pair(score(choice), choice.crossings) <
                                                    std::pair(score(best), best.crossings)) {
                        best = choice;
                    }
                }
            }
            entries_[task] = best.entry;
            busy_[best.entry.device].take(best.entry.start, best.cost->time, best.cost->wide);
            fetched_[best.entry.device] += best.cost->fetch;
            joules += best.cost->joules;
        }
        const Seconds end = makespan();
        return {std::move(entries_), end, joules};
    }

private:
    [[nodiscard]] Choice consider(std::size_t task, std::size_t device,
                                  const TaskGraph::Cost &cost) const {
        Choice choice{.cost = &cost};
        Seconds ready = cost.fetch > Seconds() ? fetched_[device] + cost.fetch : Seconds();
        for (const auto &[from, bytes] : graph_.tasks[task].inputs) {
            const Entry &input = entries_[from];
            ready = std::max(ready, input.finish + transfer(graph_, input.device, device, bytes));
            choice.hops += transfer(graph_, input.device, device, 0);
            choice.crossings += input.device != device ? 1 : 0;
        }
        const Seconds start = busy_[device].first_fit(ready, cost.time, cost.wide);
        choice.entry = {task, device, start, start + cost.time};
        return choice;
    }

    [[nodiscard]] Seconds makespan() const {
        Seconds end{};
        std::vector<std::tuple<Seconds, std::size_t, Seconds>> outputs;
        for (const Entry &entry : entries_) {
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

    const TaskGraph &graph_;
    std::vector<Occupancy> busy_;
    std::vector<Seconds> fetched_; ///< by device: when it has all that it was to fetch so far
    std::vector<Entry> entries_;   ///< by task
};

Seconds finish_of(const Choice &choice) { return choice.entry.finish + choice.cost->write_back; }

Schedule by_start(Schedule schedule) {
    std::ranges::sort(schedule.entries, {},
                      [](const Entry &entry) { return std::pair(entry.start, entry.task); });
    return schedule;
}

} // namespace

Schedule heft(const TaskGraph &graph) {
    check(graph);
    const Order devices = count_to(graph.slots.size());
    return by_start(ListScheduler(graph).run(by_rank(graph, devices), devices, finish_of));
}

Schedule plan_graph(const TaskGraph &graph, Weights weights, Watts idle) {
    check(graph);
    const double per_second = weights.time + weights.energy * idle.value;
    const auto price = [&](Seconds time, Joules joules) {
        return std::pair(per_second * time.count() + weights.energy * joules.value, time);
    };
    // The last wins a tie, so those that move the least data come last.
    Schedule best{.makespan = never};
    const auto may_win = [&](Seconds time, Joules joules) {
        return best.makespan == never || price(time, joules) <= price(best.makespan, best.joules);
    };
    const auto offer = [&](Schedule plan) {
        if (may_win(plan.makespan, plan.joules)) {
            best = std::move(plan);
        }
    };

    const Order devices = count_to(graph.slots.size());
    const Order order = by_rank(graph, devices);
    const auto offer_by = [&](auto score) {
        offer(ListScheduler(graph).run(order, devices, score));
    };
    const auto tails = least_tails(graph);
    // A hop is counted once more, so that a task waits a little for its own device instead.
    const auto outlook = [&](const Choice &choice) {
        const Seconds tail = tails[choice.entry.task * devices.size() + choice.entry.device];
        return choice.entry.finish + std::max(tail, choice.cost->write_back) + choice.hops;
    };
    offer_by(finish_of);
    offer_by(outlook);
    if (weights.energy > 0) {
        // Time is free until a task would hold up the best plan so far: slack is spent on thrift.
        offer_by([&, due = best.makespan](const Choice &choice) {
            return std::pair(price(std::max(outlook(choice), due), choice.cost->joules).first,
                             outlook(choice));
        });
        offer_by([&](const Choice &choice) { return price(outlook(choice), choice.cost->joules); });
        offer_by(
            [&](const Choice &choice) { return std::pair(choice.cost->joules, outlook(choice)); });
    }
    for (const std::size_t &device : devices | std::views::reverse) {
        const auto least = least_alone(graph, device);
        if (least && may_win(least->makespan, least->joules)) {
            const std::span alone(&device, 1);
            offer(ListScheduler(graph).run(by_rank(graph, alone), alone, finish_of));
        }
    }
    return by_start(std::move(best));
}

} // namespace het::core::policy
