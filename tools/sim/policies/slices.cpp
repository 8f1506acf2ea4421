// SPDX-License-Identifier: MIT
#include "policies/slices.hpp"

namespace het::sim {

Slices::Slices(const Scenario &scenario, Engine &engine, Market &market, Id job)
    : platform_(scenario.platform), task_(scenario.workload.task_of(job)), engine_(engine),
      market_(market), job_(job), workers_(market.offers.size()) {
    for (const auto &[device, timing, time] : market.offers) {
        timings_.push_back(task_.timing(platform_, device, true).value_or(timing));
    }
}

void Slices::make_bids() {
    bids_.clear();
    for (std::size_t index = 0; index < workers_.size(); ++index) {
        const model::Device &device = platform_.devices[market_.offers[index].device];
        const policy::Option &option = market_.options[index];
        const bool cores = device.kind == model::Kind::cpu;
        policy::SliceCost &bid = bids_.emplace_back();
        bid.run = timings_[index].total();
        bid.fetch = option.fetch.time - option.shared_fetch;
        bid.write_back = option.write_back.time;
        bid.joules = policy::energy_of(option, bid.run, 0);
        bid.least =
            std::min(std::max<double>(device.lanes, device.slots()) / task_.work.items, 1.0);
        bid.confidence = policy::History::full_confidence;
        bid.shortest = cores ? 3 * policy::host_slice_overhead : policy::shortest_discrete_slice;
        bid.fixed = (cores ? policy::host_slice_overhead : option.dispatch) + option.shared_fetch;
        bid.ready = std::max(option.queue, option.link_queue);
        Seconds held{};
        for (const auto &[piece, fraction] : workers_[index].flying) {
            held += bid.pace() * fraction;
        }
        bid.ready = std::max({bid.ready, held - (engine_.now() - workers_[index].since), held / 4});
        bid.ready *= on_one_device_ && workers_[index].begun ? 0 : 1;
    }
}

std::vector<policy::SplitPlan> Slices::plans() {
    make_bids();
    return policy::plans_for(market_.objective(job_), bids_);
}

void Slices::begin(const policy::SplitPlan &plan) {
    on_one_device_ = plan.devices == 1;
    feed();
}

void Slices::returned(Id piece) {
    for (Worker &worker : workers_) {
        if (std::erase_if(worker.flying, [&](const auto &each) { return each.first == piece; }) !=
            0) {
            worker.since = engine_.now();
        }
    }
}

bool Slices::feed() {
    while (rest_ > 0 && feed_one()) {
    }
    return std::ranges::any_of(workers_,
                               [](const Worker &worker) { return !worker.flying.empty(); });
}

bool Slices::feed_one() {
    market_.collect(job_);
    market_.price(job_);
    make_bids();
    const policy::SplitPlan plan = (on_one_device_ ? policy::give_to_one : policy::share_out)(
        market_.objective(job_), bids_, rest_);
    const auto cores = [&](std::size_t index) {
        return platform_.devices[market_.offers[index].device].kind == model::Kind::cpu;
    };
    std::optional<std::size_t> hungriest;
    std::size_t fewest = policy::pipeline_depth;
    for (auto index = workers_.size(); index-- > 0;) {
        const std::size_t held = workers_[index].flying.size();
        if (plan.shares[index] > 0 && held < fewest && (held == 0 || !cores(index))) {
            hungriest = index;
            fewest = held;
        }
    }
    if (!hungriest) {
        return false;
    }
    const policy::SliceCost &bid = bids_[*hungriest];
    const Id device = market_.offers[*hungriest].device;
    double fraction =
        std::max({policy::next_slice(plan, bids_, *hungriest), 1 / task_.work.items, 1e-6});
    fraction = fraction > rest_ * (1 - 1e-9) ? rest_ : fraction;
    rest_ -= fraction;

    model::Timing timing = timings_[*hungriest];
    timing.compute *= std::max(fraction, bid.least);
    timing.memory *= fraction;
    timing.overhead += cores(*hungriest) ? policy::host_slice_overhead : Seconds{};
    const Id piece =
        engine_.place_slice({job_, device, platform_.devices[device].fastest(), !cores(*hungriest)},
                            fraction, timing, rest_ == 0);
    market_.book(device, bid.fetch * fraction, bid.run * fraction, 1);
    Worker &worker = workers_[*hungriest];
    worker.since = worker.flying.empty() ? engine_.now() : worker.since;
    worker.flying.emplace_back(piece, fraction);
    worker.begun = true;
    return true;
}

} // namespace het::sim
