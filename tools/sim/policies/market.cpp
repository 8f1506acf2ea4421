// SPDX-License-Identifier: MIT
#include "policies/market.hpp"

#include "policies/policies.hpp"

namespace het::sim {

Market::Market(const Scenario &scenario, Engine &engine, policy::Weights weights)
    : platform_(scenario.platform), workload_(scenario.workload), engine_(engine),
      weights_(weights), idle_(idle_power(platform_)), loads_(platform_.devices.size()),
      expected_(workload_.size()) {
    for (const model::Device &device : platform_.devices) {
        slot_parts_.push_back(1.0 / device.slots());
    }
}

core::Clock::time_point Market::clock() const {
    constexpr Seconds latest{4e9};
    return core::Clock::time_point(
        std::chrono::duration_cast<core::Clock::duration>(std::min(engine_.now(), latest)));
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

policy::Option Market::option_for(Id job, const Offer &offer, std::span<const Seconds> held) const {
    const model::Device &device = platform_.devices[offer.device];
    policy::Option option{.dispatch = device.dispatch,
                          .run = {offer.time, offer.time, HET_SIMULATED},
                          .occupancy = occupancy(job, offer.device),
                          .energy = &device.energy};
    option.added_power = offer.timing.added * (1 / option.occupancy);
    const Seconds placed = loads_[offer.device].wait(clock(), option.occupancy);
    option.queue =
        std::max(placed + (held.empty() ? Seconds{} : held[offer.device]), head_start(job));
    option.held = option.queue - std::max(placed, head_start(job));
    price_copies(job, device, option);
    return option;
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

void Market::shortlist(Id job, std::span<const Seconds> held) {
    constexpr std::size_t few = 8;
    const Menu &menu = menu_of(job);
    const std::span<const Offer> all = menu.offers;
    if (all.size() <= few || weights_.energy > 0 ||
        workload_.jobs[job].due.count() != model::unlimited) {
        offers = menu.offers;
        return;
    }
    const Seconds inputs = head_start(job);
    const auto waits = waits_for(job);
    soonest_.resize(all.size());
    std::size_t first = 0;
    Seconds least = Seconds::max();
    for (std::size_t index = 0; index < all.size(); ++index) {
        const Id device = all[index].device;
        const Seconds end = std::max(waits[device] + held[device], inputs) + all[index].time;
        soonest_[index] = end;
        first = end < least ? index : first;
        least = std::min(least, end);
    }
    const policy::Option favourite = option_for(job, all[first], held);
    policy::Estimate estimate;
    policy::cheapest({}, {&favourite, 1}, {&estimate, 1});
    const Seconds to_beat = estimate.finish() * (1 + 1e-9);
    const auto keep = [&](Seconds lighter_than) {
        offers.clear();
        for (std::size_t index = 0; index < all.size(); ++index) {
            if (soonest_[index] <= to_beat ||
                (lighter_than > Seconds{} &&
                 all[index].time * occupancy(job, all[index].device) < lighter_than)) {
                offers.push_back(all[index]);
            }
        }
    };
    keep({});
    // A much quicker device may get the job although it ends later there.
    const Seconds slowest = std::max({std::ranges::max(offers, {}, &Offer::time).time,
                                      favourite.fetch.time, favourite.dispatch});
    if (menu.lightest < slowest / 4) {
        keep(slowest / 4);
    }
}

void Market::price(Id job, std::span<const Seconds> held) {
    options.clear();
    for (const Offer &offer : offers) {
        options.push_back(option_for(job, offer, held));
    }
}

policy::Machine Market::machine(Id job) const {
    const auto now = clock();
    policy::Machine result{weights_, idle_};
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
