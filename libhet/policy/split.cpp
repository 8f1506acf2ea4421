// SPDX-License-Identifier: MIT
#include "policy/split.hpp"

#include <cmath>
#include <numeric>

namespace het::core::policy {
namespace {

/// A slice that doesn't fill the processor runs as long as one that does. That costs nothing for as
/// long as its copies take longer.
double smallest_slice(const SliceCost &cost) {
    return cost.min_fraction * (cost.run / cost.pace());
}

/// How many slices make overlap and overhead cheapest together.
double slice_count(const SliceCost &cost, double share) {
    const Seconds hidden = (cost.run + cost.fetch + cost.write_back - cost.pace()) * share;
    const double most = std::max(share / std::max(smallest_slice(cost), 1e-9), 1.0);
    return std::clamp(std::round(std::sqrt(std::max(hidden / cost.overhead, 0.0))), 1.0,
                      std::min(most, 24.0));
}

Seconds finish_of(const SliceCost &cost, double share) {
    const double count = slice_count(cost, share);
    SliceCost part = cost;
    part.run *= std::max(share, cost.min_fraction * count);
    part.fetch *= share;
    part.write_back *= share;
    const Seconds hidden = part.run + part.fetch + part.write_back - part.pace();
    return cost.ready + cost.fixed + part.pace() + (hidden / count) + (cost.overhead * (count - 1));
}

/// Shares out `rest` so that the `members` end at the same time, by water-filling.
SplitPlan level(const Objective &objective, std::span<const SliceCost> costs, double rest,
                std::vector<std::size_t> members) {
    const auto begin = [&](std::size_t index) { return costs[index].ready + costs[index].fixed; };
    std::ranges::sort(members, {}, begin);
    double speed = 0;
    double head_start = 0;
    std::size_t count = 0;
    Seconds time = Seconds::max();
    for (; count < members.size() && begin(members[count]) < time; ++count) {
        speed += 1 / costs[members[count]].pace().count();
        head_start += begin(members[count]) / costs[members[count]].pace();
        time = Seconds((rest + head_start) / speed);
    }
    SplitPlan plan{.shares = std::vector<double>(costs.size()),
                   .devices = static_cast<unsigned>(count)};
    for (const std::size_t index : std::span(members).first(count)) {
        const double share = count == 1 ? rest : (time - begin(index)) / costs[index].pace();
        plan.shares[index] = share;
        plan.finish = std::max(plan.finish, finish_of(costs[index], share));
        plan.joules += costs[index].joules * share;
    }
    plan.cost = cost_of_work(objective, plan.finish, plan.joules);
    return plan;
}

/// Adds the device that helps most, again and again, up to `most` of them.
SplitPlan grow(const Objective &objective, std::span<const SliceCost> costs, double rest,
               std::size_t most) {
    std::vector<std::size_t> members;
    std::vector<std::size_t> others(costs.size());
    std::iota(others.begin(), others.end(), 0);
    SplitPlan best;
    while (!others.empty() && members.size() < most) {
        SplitPlan next;
        std::size_t joiner = 0;
        for (const std::size_t index : others) {
            members.push_back(index);
            SplitPlan plan = level(objective, costs, rest, members);
            members.pop_back();
            if (next.devices == 0 ||
                std::pair(plan.cost, plan.finish) < std::pair(next.cost, next.finish)) {
                next = std::move(plan);
                joiner = index;
            }
        }
        if (!members.empty() && next.cost >= best.cost * (1 - tuning::least_gain)) {
            break;
        }
        best = std::move(next);
        members.push_back(joiner);
        std::erase(others, joiner);
    }
    return best;
}

} // namespace

Seconds SliceCost::pace() const {
    // Links carry both ways at once, but not each at its full rate.
    const Seconds link = std::max(fetch, write_back) + (std::min(fetch, write_back) / 2);
    return std::max({run, link, Seconds(1e-9)});
}

SplitPlan share_out(const Objective &objective, std::span<const SliceCost> costs, double rest) {
    return grow(objective, costs, rest, costs.size());
}

SplitPlan give_to_one(const Objective &objective, std::span<const SliceCost> costs, double rest) {
    return grow(objective, costs, rest, 1);
}

std::vector<SplitPlan> plans_for(const Objective &objective, std::span<const SliceCost> costs) {
    std::vector<SplitPlan> result;
    auto one = give_to_one(objective, costs, 1);
    const auto device = std::ranges::max_element(one.shares) - one.shares.begin();
    if (slice_count(costs[static_cast<std::size_t>(device)], 1) > 1) {
        result.push_back(std::move(one));
    }
    if (auto shared = share_out(objective, costs, 1); shared.devices > 1) {
        result.push_back(std::move(shared));
    }
    return result;
}

double next_slice(const SplitPlan &plan, std::span<const SliceCost> costs, std::size_t index) {
    const SliceCost &cost = costs[index];
    const double share = plan.shares[index];
    const bool sure = cost.confidence == History::full_confidence;
    const double rest = std::accumulate(plan.shares.begin(), plan.shares.end(), 0.0);
    // By the share of the whole job, so that slices don't dwindle as it goes on.
    double slice = share / rest / slice_count(cost, share / rest);
    if (plan.devices > 1) {
        slice = std::min(slice, share * (sure ? 0.7 : 0.5)); // the rest evens out the finish
    }
    if (!sure) {
        // Only the run is in doubt: copies are known from other kernels.
        slice = std::min(slice, share / rest * tuning::cautious_part * (1U << cost.confidence) *
                                    (cost.pace() / cost.run));
    }
    slice = std::max(slice, cost.shortest / cost.pace());
    if (const double wave = smallest_slice(cost); wave > 0 && cost.run == cost.pace()) {
        slice = wave * std::max(std::round(slice / wave), 1.0);
    } else {
        slice = std::max(slice, wave);
    }
    return slice > share * 0.75 ? share : slice;
}

GroupRange take_slice(GroupRange &rest, double wanted, std::uint64_t grain, End end,
                      std::uint64_t most) {
    const auto step = static_cast<double>(grain);
    const auto nearest = [&](double place) {
        return static_cast<std::uint64_t>(std::max(std::round(place / step), 0.0)) * grain;
    };
    const double size = std::max(std::min(wanted, static_cast<double>(rest.size())), step);
    if (end == End::back) {
        std::uint64_t cut = nearest(static_cast<double>(rest.last) - size);
        cut = cut <= rest.first + (grain / 2) ? rest.first : cut;
        return {cut, std::exchange(rest.last, cut)};
    }
    std::uint64_t cut = nearest(static_cast<double>(rest.first) + size);
    cut = cut + (grain / 2) >= rest.last ? rest.last : cut;
    if (cut - rest.first > most) {
        const std::uint64_t aligned = (rest.first + most) / grain * grain;
        cut = aligned > rest.first ? aligned : rest.first + most;
    }
    return {std::exchange(rest.first, cut), cut};
}

} // namespace het::core::policy
