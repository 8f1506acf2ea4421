// SPDX-License-Identifier: MIT
#include "policies/market.hpp"

#include "policies/policies.hpp"

namespace het::sim {

Market::Market(const Scenario &scenario, Engine &engine, policy::Weights weights)
    : platform_(scenario.platform), workload_(scenario.workload), engine_(engine),
      weights_(weights), idle_(idle_power(platform_)), loads_(platform_.devices.size()),
      expected_(workload_.size()) {}

core::Clock::time_point Market::clock() const {
    constexpr Seconds latest{4e9};
    return core::Clock::time_point(
        std::chrono::duration_cast<core::Clock::duration>(std::min(engine_.now(), latest)));
}

void Market::collect(Id job) {
    const Task &task = workload_.task_of(job);
    offers.clear();
    for (Id device = 0; device < loads_.size(); ++device) {
        if (const auto timing = task.timing(platform_, device)) {
            offers.push_back({device, *timing});
        }
    }
}

void Market::price_copies(Id job, const model::Device &device, policy::Option &option) const {
    const Traffic &traffic = engine_.traffic();
    for (const Need &need : workload_.needs[job]) {
        if (need.datum == none || traffic.is_in(need.datum, device.memory)) {
            continue;
        }
        const Datum &datum = workload_.data[need.datum];
        const std::size_t from = traffic.origin(need.datum);
        const Seconds time = platform_.copy_time(from, device.memory, datum.bytes, datum.pageable);
        option.fetch.time += time;
        option.shared_fetch += datum.shared ? time : Seconds{};
        option.link_queue = std::max(option.link_queue, traffic.backlog(from, device.memory));
    }
    for (const Id output : workload_.outputs[job]) {
        if (const Datum &datum = workload_.data[output]; datum.result) {
            option.write_back.time +=
                platform_.copy_time(device.memory, host_memory, datum.bytes, datum.pageable);
        }
    }
}

void Market::price(Id job, std::span<const Seconds> held) {
    const auto now = clock();
    const bool wide = workload_.task_of(job).work.wide;
    options.clear();
    for (const auto &[index, timing] : offers) {
        const model::Device &device = platform_.devices[index];
        policy::Option &option = options.emplace_back();
        option.dispatch = device.dispatch;
        option.run = {timing.total(), timing.total(), HET_SIMULATED};
        option.occupancy = wide ? 1 : 1.0 / device.slots();
        option.energy = &device.energy;
        option.added_power = timing.added * (1 / option.occupancy);
        const Seconds placed = loads_[index].wait(now, option.occupancy);
        option.queue = std::max(placed + (held.empty() ? Seconds{} : held[index]), head_start(job));
        option.held = option.queue - std::max(placed, head_start(job));
        price_copies(job, device, option);
    }
}

policy::Machine Market::machine(Id job) const {
    const auto now = clock();
    policy::Machine result{weights_, idle_};
    for (const policy::Load &load : loads_) {
        result.horizon = std::max(result.horizon, load.wait(now));
    }
    if (const Seconds due = workload_.jobs[job].due; due.count() != model::unlimited) {
        result.deadline = due - engine_.now();
    }
    return result;
}

void Market::book(Id device, Seconds delay, Seconds run, double occupancy) {
    loads_[device].add(clock(), delay, run, occupancy);
    bookings_.push_back({device, run, occupancy});
}

void Market::ran(Id piece) {
    const auto &[device, run, occupancy] = bookings_[piece];
    loads_[device].remove(clock(), run, occupancy);
}

void Market::expect(Id job, Id device, Seconds run) {
    const Seconds end = engine_.now() + std::max(loads_[device].wait(clock()), run);
    for (const Id next : workload_.successors[job]) {
        expected_[next] = std::max(expected_[next], end);
    }
}

} // namespace het::sim
