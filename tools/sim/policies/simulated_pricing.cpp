// SPDX-License-Identifier: MIT
#include "policies/simulated_pricing.hpp"

#include <algorithm>
#include <utility>

namespace het::sim {

SimulatedPricing::SimulatedPricing(const Scenario &scenario, const Traffic &traffic,
                                   const sched::Loads &loads, bool sets_states)
    : platform_(scenario.platform), workload_(scenario.workload), traffic_(traffic), loads_(loads),
      holds_(platform_.memories.size(), none) {
    for (const model::Device &device : platform_.devices) {
        energy_.emplace_back(device.energy).settable &= sets_states;
    }
}

const SimulatedPricing::Cached &SimulatedPricing::cached(Id job) {
    const Id task = workload_.jobs[job].task;
    Cached &entry = cache_[task % cache_.size()];
    if (std::exchange(entry.task, task) != task) {
        workload_.tasks[task].find_candidates(platform_, entry.candidates);
        entry.lightest = Seconds::max();
        for (const Candidate &candidate : entry.candidates) {
            entry.lightest =
                std::min(entry.lightest, candidate.time * occupancy(job, candidate.device));
        }
    }
    return entry;
}

void SimulatedPricing::price_input(Id input, double fraction, std::span<policy::Option> options) {
    const Datum &datum = workload_.data[input];
    const std::size_t from = traffic_.origin(input);
    const double bytes = datum.bytes * (datum.shared ? 1 : fraction);
    traffic_.each_memory(input, [&](Id memory) { holds_[memory] = input; });
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        const std::size_t to = platform_.devices[candidates[index].device].memory;
        if (holds_[to] == input) {
            continue;
        }
        policy::Option &option = options[index];
        const Seconds time = platform_.copy_time(from, to, bytes, datum.pageable);
        option.fetch.time += time;
        option.shared_fetch += datum.shared ? time : Seconds{};
        option.link_queue = longer(option.link_queue, traffic_.backlog(from, to));
    }
}

void SimulatedPricing::price(Id job, double fraction, std::span<policy::Option> options) {
    for (auto option = options.begin(); const auto &[device, timing, time] : candidates) {
        const model::Device &on = platform_.devices[device];
        option->dispatch = on.dispatch;
        option->energy = &energy_[device];
        option->run = {time, time, HET_SIMULATED};
        option->occupancy = occupancy(job, device);
        option->added_power = timing.added * (1 / option->occupancy);
        for (const Id output : workload_.outputs[job]) {
            if (const Datum &datum = workload_.data[output]; datum.result) {
                option->write_back.time += platform_.copy_time(
                    on.memory, host_memory, datum.bytes * fraction, datum.pageable);
            }
        }
        ++option;
    }
    for (const Need &need : workload_.needs[job]) {
        if (need.datum != none) {
            price_input(need.datum, fraction, options);
        }
    }
}

void SimulatedPricing::find_likely(Id job, std::span<const Seconds> held, Seconds inputs_ready,
                                   core::Clock::time_point now) {
    constexpr std::size_t few = 8;
    const Cached &entry = cached(job);
    const std::span<const Candidate> all = entry.candidates;
    if (all.size() <= few) {
        candidates = entry.candidates;
        return;
    }
    soonest_.resize(all.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
        const Id device = all[index].device;
        const Seconds wait = loads_[device].wait(now, occupancy(job, device));
        soonest_[index] = (longer(wait + held[device], inputs_ready) + all[index].time).count();
    }
    candidates.assign(
        1, all[static_cast<std::size_t>(std::ranges::min_element(soonest_) - soonest_.begin())]);
    policy::Option favourite;
    price(job, 1, {&favourite, 1});
    loads_.set_queue(favourite, candidates[0].device, held[candidates[0].device], inputs_ready,
                     now);

    const double to_beat = policy::finish_of(favourite).count() * (1 + 1e-9);
    Seconds slowest = longer(favourite.fetch.time, favourite.dispatch);
    candidates.clear();
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (soonest_[index] <= to_beat) {
            candidates.push_back(all[index]);
            slowest = longer(slowest, all[index].time);
        }
    }
    // A much quicker device may get the job although it ends later there.
    if (entry.lightest < slowest / 4) {
        candidates.clear();
        for (std::size_t index = 0; index < all.size(); ++index) {
            if (soonest_[index] <= to_beat ||
                all[index].time * occupancy(job, all[index].device) < slowest / 4) {
                candidates.push_back(all[index]);
            }
        }
    }
}

} // namespace het::sim
