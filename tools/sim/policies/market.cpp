// SPDX-License-Identifier: MIT
#include "policies/market.hpp"

#include "policies/policies.hpp"

namespace het::sim {

Market::Market(const Scenario &scenario, Engine &engine, policy::Weights weights)
    : platform_(scenario.platform), workload_(scenario.workload), engine_(engine),
      weights_(weights), idle_(idle_power(platform_)), loads_(platform_.devices.size()),
      holds_(platform_.memories.size(), none), expected_(workload_.size()) {
    for (const model::Device &device : platform_.devices) {
        slot_parts_.push_back(1.0 / device.slots());
    }
}

core::Clock::time_point Market::clock() const {
    constexpr Seconds latest{4e9};
    return core::Clock::time_point(
        std::chrono::duration_cast<core::Clock::duration>(std::min(engine_.now(), latest)));
}

void Market::price_input(Id input) {
    const Traffic &traffic = engine_.traffic();
    const Datum &datum = workload_.data[input];
    const std::size_t from = traffic.origin(input);
    traffic.each_memory(input, [&](Id memory) { holds_[memory] = input; });
    for (std::size_t index = 0; index < offers.size(); ++index) {
        const std::size_t to = platform_.devices[offers[index].device].memory;
        if (holds_[to] == input) {
            continue;
        }
        policy::Option &option = options[index];
        const Seconds time = platform_.copy_time(from, to, datum.bytes, datum.pageable);
        option.fetch.time += time;
        option.shared_fetch += datum.shared ? time : Seconds{};
        option.link_queue = longer(option.link_queue, traffic.backlog(from, to));
    }
}

void Market::price_result(const Datum &datum) {
    for (std::size_t index = 0; index < offers.size(); ++index) {
        const std::size_t from = platform_.devices[offers[index].device].memory;
        options[index].write_back.time +=
            platform_.copy_time(from, host_memory, datum.bytes, datum.pageable);
    }
}

void Market::price(Id job, std::span<const Seconds> held) {
    const auto now = clock();
    const Seconds inputs = head_start(job);
    static constexpr policy::Option blank;
    options.assign(offers.size(), blank);
    for (std::size_t index = 0; index < offers.size(); ++index) {
        const auto &[device, timing, time] = offers[index];
        policy::Option &option = options[index];
        option.dispatch = platform_.devices[device].dispatch;
        option.energy = &platform_.devices[device].energy;
        option.run = {time, time, HET_SIMULATED};
        option.occupancy = occupancy(job, device);
        option.added_power = timing.added * (1 / option.occupancy);
        const Seconds placed = loads_[device].wait(now, option.occupancy);
        option.queue = longer(placed + (held.empty() ? Seconds{} : held[device]), inputs);
        option.held = option.queue - longer(placed, inputs);
    }
    for (const Need &need : workload_.needs[job]) {
        if (need.datum != none) {
            price_input(need.datum);
        }
    }
    for (const Id output : workload_.outputs[job]) {
        if (workload_.data[output].result) {
            price_result(workload_.data[output]);
        }
    }
}

const Market::Menu &Market::menu_of(Id job) {
    const Id task = workload_.jobs[job].task;
    Menu &menu = menus_[task % menus_.size()];
    if (std::exchange(menu.task, task) != task) {
        workload_.tasks[task].find_offers(platform_, menu.offers);
        menu.lightest = Seconds::max();
        for (const Offer &offer : menu.offers) {
            menu.lightest = std::min(menu.lightest, offer.time * occupancy(job, offer.device));
        }
    }
    return menu;
}

std::span<const Seconds> Market::waits_for(Id job) {
    Waits &waits = waits_.at(workload_.task_of(job).work.wide ? 1 : 0);
    if (std::exchange(waits.at, engine_.now()) != engine_.now()) {
        const auto now = clock();
        waits.by_device.resize(loads_.size());
        for (Id device = 0; device < loads_.size(); ++device) {
            waits.by_device[device] = loads_[device].wait(now, occupancy(job, device));
        }
    }
    return waits.by_device;
}

void Market::price_shortlist(Id job, std::span<const Seconds> held) {
    constexpr std::size_t few = 8;
    const Menu &menu = menu_of(job);
    const std::span<const Offer> all = menu.offers;
    if (all.size() <= few || weights_.energy > 0 ||
        workload_.jobs[job].due.count() != model::unlimited) {
        offers = menu.offers;
        price(job, held);
        return;
    }
    const Seconds inputs = head_start(job);
    const auto waits = waits_for(job);
    soonest_.resize(all.size());
    std::size_t first = 0;
    double least = model::unlimited;
    for (std::size_t index = 0; index < all.size(); ++index) {
        const Id device = all[index].device;
        const double end = (longer(waits[device] + held[device], inputs) + all[index].time).count();
        soonest_[index] = end;
        first = end < least ? index : first;
        least = std::min(least, end);
    }
    offers.assign(1, all[first]);
    price(job, held);
    const policy::Option &favourite = options.front();
    const double to_beat = policy::finish_of(favourite).count() * (1 + 1e-9);
    offers.clear();
    Seconds slowest = longer(favourite.fetch.time, favourite.dispatch);
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (soonest_[index] <= to_beat) {
            offers.push_back(all[index]);
            slowest = longer(slowest, all[index].time);
        }
    }
    // A much quicker device may get the job although it ends later there.
    if (menu.lightest < slowest / 4) {
        offers.clear();
        for (std::size_t index = 0; index < all.size(); ++index) {
            if (soonest_[index] <= to_beat ||
                all[index].time * occupancy(job, all[index].device) < slowest / 4) {
                offers.push_back(all[index]);
            }
        }
    }
    if (offers.size() > 1) {
        price(job, held);
    }
}

policy::Objective Market::objective(Id job) const {
    const auto now = clock();
    policy::Objective result{weights_, idle_};
    const Seconds due = workload_.jobs[job].due;
    const bool energy_counts = weights_.energy > 0 || due.count() != model::unlimited;
    for (const policy::Load &load : std::span(loads_).first(energy_counts ? loads_.size() : 0)) {
        result.horizon = std::max(result.horizon, load.wait(now));
    }
    if (due.count() != model::unlimited) {
        result.deadline = due - engine_.now();
    }
    return result;
}

void Market::book(Id device, Seconds delay, Seconds run, double occupancy) {
    loads_[device].add(clock(), delay, run, occupancy);
    bookings_.push_back({device, run, occupancy});
    forget_waits();
}

void Market::ran(Id piece) {
    const auto &[device, run, occupancy] = bookings_[piece];
    loads_[device].remove(clock(), run, occupancy);
    forget_waits();
}

void Market::expect(Id job, Id device, Seconds run) {
    const Seconds end = engine_.now() + std::max(loads_[device].wait(clock()), run);
    for (const Id next : workload_.successors[job]) {
        expected_[next] = std::max(expected_[next], end);
    }
}

} // namespace het::sim
