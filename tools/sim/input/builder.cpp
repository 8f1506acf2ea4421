// SPDX-License-Identifier: MIT
#include "input/builder.hpp"

#include <numeric>
#include <queue>
#include <ranges>

namespace het::sim {

Id Names::add(const Field &name) {
    const auto [entry, fresh] = numbers_.emplace(name.name(), static_cast<Id>(numbers_.size()));
    if (!fresh) {
        name.refuse(fmt::format("there is already a {} '{}'", what_, name.name()));
    }
    return entry->second;
}

Id Names::find(const Field &name) const {
    if (name.is(Field::Kind::number) && !numbers_.empty()) {
        return name.whole(0, static_cast<Id>(numbers_.size() - 1));
    }
    const auto found = numbers_.find(name.name());
    if (found == numbers_.end()) {
        name.refuse(fmt::format("unknown {} '{}'", what_, name.name()));
    }
    return found->second;
}

Id WorkloadBuilder::add_task(Task task, const Field &source) {
    const Id first = workload.size();
    if (first + std::size_t{task.repeats} > max_jobs) {
        source.refuse(fmt::format("a workload has at most {} jobs", max_jobs));
    }
    if (std::ranges::none_of(
            std::views::iota(std::size_t{0}, platform_.devices.size()),
            [&](std::size_t device) { return task.timing(platform_, device).has_value(); })) {
        source.refuse(fmt::format("'{}' has no cost on any device of {} that may run it", task.name,
                                  platform_.name));
    }
    for (Id repeat = 0; repeat < task.repeats; ++repeat) {
        workload.jobs.push_back({static_cast<Id>(workload.tasks.size()), repeat});
    }
    workload.tasks.push_back(std::move(task));
    sources_.push_back(source);
    return first;
}

Id WorkloadBuilder::add_datum(const Datum &datum) {
    workload.data.push_back(datum);
    return static_cast<Id>(workload.data.size() - 1);
}

void WorkloadBuilder::add_need(Id job, const Need &need) {
    if (needs_.size() == max_edges) {
        sources_[workload.jobs[job].task].refuse(
            fmt::format("a workload has at most {} dependencies", max_edges));
    }
    needs_.emplace_back(job, need);
}

void WorkloadBuilder::refuse_cycle(const std::vector<Id> &waiting) const {
    std::vector<const Need *> blocker(waiting.size());
    for (const auto &[job, need] : needs_) {
        if (need.job != none && waiting[need.job] != 0) {
            blocker[job] = &need;
        }
    }
    // After as many steps as there are jobs, the walk is inside a cycle.
    auto start = static_cast<Id>(std::ranges::max_element(waiting) - waiting.begin());
    for (std::size_t step = 0; step < waiting.size(); ++step) {
        start = blocker[start]->job;
    }
    constexpr std::size_t most_shown = 8;
    std::string text = fmt::format("there is a cycle: '{}'", workload.name_of(start));
    bool for_room = false;
    Id job = start;
    for (std::size_t step = 0; step == 0 || job != start; ++step) {
        for_room = for_room || blocker[job]->for_room;
        job = blocker[job]->job;
        if (step < most_shown || job == start) {
            text +=
                fmt::format("{} waits for '{}'", step == 0 ? "" : ", which", workload.name_of(job));
        } else if (step == most_shown) {
            text += ", ...";
        }
    }
    sources_[workload.jobs[start].task].refuse(
        for_room ? text + "; a buffer on the way is too small" : text);
}

/// A topological order. Among ready jobs, the earliest release wins, and then the file's order.
std::vector<Id> WorkloadBuilder::in_order() const {
    std::vector<Id> waiting(workload.size());
    for (const auto &[job, need] : needs_) {
        waiting[job] += need.job != none ? 1 : 0;
    }
    const Lists<Id> successors(workload.size(), [&](const auto &add) {
        for (const auto &[job, need] : needs_) {
            if (need.job != none) {
                add(need.job, job);
            }
        }
    });
    using Entry = std::pair<Seconds, Id>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
    for (Id job = 0; job < workload.size(); ++job) {
        if (waiting[job] == 0) {
            ready.emplace(workload.jobs[job].release, job);
        }
    }
    std::vector<Id> order;
    while (!ready.empty()) {
        order.push_back(ready.top().second);
        ready.pop();
        for (const Id next : successors[order.back()]) {
            if (--waiting[next] == 0) {
                ready.emplace(workload.jobs[next].release, next);
            }
        }
    }
    if (order.size() != workload.size()) {
        refuse_cycle(waiting);
    }
    return order;
}

/// Inputs that name no memory fill the host's, and then its slower tiers.
void WorkloadBuilder::assign_home_memories() {
    std::vector<double> taken(platform_.memories.size());
    for (Datum &datum : workload.data) {
        if (datum.producer != none) {
            continue;
        }
        std::size_t memory = datum.home != none ? datum.home : host_memory;
        for (auto next = platform_.memories[memory].spill;
             datum.home == none && next &&
             taken[memory] + datum.bytes > platform_.memories[memory].bytes;
             next = platform_.memories[memory].spill) {
            memory = *next;
        }
        taken[memory] += datum.bytes;
        datum.home = static_cast<Id>(memory);
    }
}

Workload WorkloadBuilder::finish() && {
    const std::vector<Id> order = in_order();
    std::vector<Id> place(order.size());
    std::vector<Job> jobs;
    jobs.reserve(order.size());
    for (const Id job : order) {
        place[job] = static_cast<Id>(jobs.size());
        jobs.push_back(workload.jobs[job]);
    }
    workload.jobs = std::move(jobs);
    const auto moved = [&](Id job) { return job != none ? place[job] : none; };
    for (Datum &datum : workload.data) {
        datum.producer = moved(datum.producer);
    }
    assign_home_memories();
    workload.needs = {order.size(), [&](const auto &add) {
                          for (const auto &[job, need] : needs_) {
                              add(place[job], Need{moved(need.job), need.datum, need.for_room});
                          }
                      }};
    workload.successors = {order.size(), [&](const auto &add) {
                               for (const auto &[job, need] : needs_) {
                                   if (need.job != none) {
                                       add(place[need.job], place[job]);
                                   }
                               }
                           }};
    workload.outputs = {order.size(), [&](const auto &add) {
                            for (Id datum = 0; datum < workload.data.size(); ++datum) {
                                if (workload.data[datum].producer != none) {
                                    add(workload.data[datum].producer, datum);
                                }
                            }
                        }};
    return std::move(workload);
}

} // namespace het::sim
