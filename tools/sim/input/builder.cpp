// SPDX-License-Identifier: MIT
#include "input/builder.hpp"

#include "policy/list_schedule.hpp"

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

void WorkloadBuilder::refuse_cycle(const std::vector<Id> &place) const {
    std::vector<const Need *> blocker(place.size());
    for (const auto &[job, need] : needs_) {
        if (need.job != none && place[need.job] == none) {
            blocker[job] = &need;
        }
    }
    // After as many steps as there are jobs, the walk is inside a cycle.
    auto start = static_cast<Id>(std::ranges::find(place, none) - place.begin());
    for (std::size_t step = 0; step < place.size(); ++step) {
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
    const auto successors = [&] {
        return Lists<Id>(workload.size(), [&](const auto &add) {
            for (const auto &[job, need] : needs_) {
                if (need.job != none) {
                    add(need.job, job);
                }
            }
        });
    };
    const policy::Order order = policy::topological_order(
        workload.size(), successors(), [&](std::size_t job) { return workload.jobs[job].release; });
    std::vector<Id> place(workload.size(), none);
    std::vector<Job> jobs;
    for (const std::size_t job : order) {
        place[job] = static_cast<Id>(jobs.size());
        jobs.push_back(workload.jobs[job]);
    }
    if (jobs.size() != place.size()) {
        refuse_cycle(place);
    }
    workload.jobs = std::move(jobs);
    const auto moved = [&](Id job) { return job != none ? place[job] : none; };
    for (Datum &datum : workload.data) {
        datum.producer = moved(datum.producer);
    }
    assign_home_memories();
    for (auto &[job, need] : needs_) {
        job = place[job];
        need.job = moved(need.job);
    }
    workload.needs = {order.size(), [&](const auto &add) {
                          for (const auto &[job, need] : needs_) {
                              add(job, need);
                          }
                      }};
    workload.successors = successors();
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
