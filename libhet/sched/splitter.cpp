// SPDX-License-Identifier: MIT
#include "sched/splitter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

namespace het::core::sched {
namespace {

std::size_t slices_on(const Split &split, std::size_t processor) {
    const auto found = split.in_flight.find(processor);
    return found != split.in_flight.end() ? found->second.slices : 0;
}

} // namespace

void Splitter::begin(Split split, Clock::time_point now) {
    Split &kept = splits_.emplace_back(std::move(split));
    kept.began = now;
    view_.begin_split(kept);
    if (advance(kept, now)) {
        splits_.pop_back();
    }
}

/// Hands out slices until no candidate should have another.
void Splitter::feed(Split &split, Clock::time_point now) {
    Step step = Step::find_candidates;
    while (step != Step::nothing_to_do && !split.unassigned.empty()) {
        if (step == Step::find_candidates) {
            split.failed = !choices_.find(split.job);
            if (split.failed || (split.probe && probe(split, now))) {
                return;
            }
        }
        step = next_slice(split, now);
    }
}

/// Once the devices are known and the job's cost is, it counts for their start as a new job would.
void Splitter::credit_new_devices(Split &split, Clock::time_point now) {
    if (!split.uncredited || split.probe || !choices_.find(split.job) ||
        choices_.job.more_candidates_possible) {
        return;
    }
    split.uncredited = false;
    choices_.price(now);
    const policy::Objective objective = choices_.objective(now);
    choices_.credit_losers(objective, choices_.compare(objective, /*may_split=*/false));
}

/// Returns true once the split is over.
bool Splitter::advance(Split &split, Clock::time_point now) {
    if (!split.failed && !split.paused) {
        feed(split, now);
        credit_new_devices(split, now);
    }
    if ((!split.failed && !split.unassigned.empty()) ||
        std::ranges::any_of(split.in_flight, [](const auto &each) { return each.second.slices; })) {
        return false;
    }
    if (split.history != nullptr && !split.failed) {
        split.history->bias.observe(1, Seconds((now - split.began) / split.planned));
    }
    view_.end_split(split);
    return true;
}

/// Gives the host's cores one slice at a time, each larger than the last, until one is long enough
/// to time. Returns whether that goes on.
bool Splitter::probe(Split &split, Clock::time_point now) {
    const auto &candidates = choices_.job.candidates;
    const auto host = std::ranges::find(candidates, false, &CandidateView::discrete);
    const auto last = static_cast<double>(split.probe.value_or(0));
    if (host == candidates.end()) {
        split.probe.reset();
        return false;
    }
    const auto index = static_cast<std::size_t>(host - candidates.begin());
    if (!view_.prepare(index) || slices_on(split, host->processor) != 0) {
        return true;
    }
    choices_.price_rest(split, now);
    const policy::SliceCost &cost = choices_.slice_costs[index];
    const Seconds each = cost.run * split.fraction(1);
    if (each * last > tuning::probe_time / 2) {
        split.probe.reset();
        return false;
    }
    const double groups =
        std::ceil(last == 0 ? cost.min_fraction / split.fraction(1)
                            : std::min(last * tuning::probe_growth, tuning::probe_time / each));
    split.probe = static_cast<std::uint64_t>(groups);
    hand_out(split, index, groups, now);
    return true;
}

Splitter::Step Splitter::next_slice(Split &split, Clock::time_point now) {
    const JobView &job = choices_.job;
    double rest = 0;
    for (const policy::GroupRange &part : split.unassigned) {
        rest += split.fraction(part.size());
    }
    choices_.price_rest(split, now);
    const policy::SplitPlan plan = (split.on_one_device ? policy::give_to_one : policy::share_out)(
        choices_.objective(now), choices_.slice_costs, rest);
    if (job.more_candidates_possible && plan.finish > tuning::worth_discovery) {
        view_.discover_devices();
    }

    // The candidate that holds fewest slices is served first, and of those the last: a discrete one
    // takes longest to get going.
    std::optional<std::size_t> next;
    std::size_t fewest = tuning::pipeline_depth;
    for (auto index = job.candidates.size(); index-- > 0;) {
        const CandidateView &candidate = job.candidates[index];
        if (plan.shares[index] <= 0) {
            continue;
        }
        if (!view_.prepare(index)) {
            split.history = nullptr;
            continue;
        }
        // A device gets a second slice only once its speed is known.
        const std::size_t slices = slices_on(split, candidate.processor);
        if (slices < fewest && (slices == 0 || (candidate.discrete && candidate.timed))) {
            next = index;
            fewest = slices;
        }
    }
    if (!next) {
        return Step::nothing_to_do;
    }
    double fraction = policy::next_slice(plan, choices_.slice_costs, *next);
    if (!job.candidates[*next].discrete) {
        // In equal parts, so that no sliver is left.
        const Seconds time = choices_.slice_costs[*next].pace() * fraction;
        fraction /= std::max(std::round(time / choices_.longest_host_slice()), 1.0);
    }
    return hand_out(split, *next, std::ceil(fraction / split.fraction(1)), now);
}

Splitter::Step Splitter::hand_out(Split &split, std::size_t index, double groups,
                                  Clock::time_point now) {
    const CandidateView &candidate = choices_.job.candidates[index];
    policy::GroupRange &rest = split.unassigned.back();
    auto wanted =
        static_cast<std::uint64_t>(std::clamp<double>(groups, 1, static_cast<double>(rest.size())));
    if (candidate.oversize) {
        wanted = view_.groups_that_fit(index, {rest.first, rest.first + wanted});
        if (wanted == 0) {
            return Step::find_candidates;
        }
    }
    // Cuts at round numbers keep vectors aligned and libraries' tiles whole.
    const std::uint64_t grain =
        std::min<std::uint64_t>(std::bit_floor((wanted / 2) | 1U), candidate.discrete ? 256 : 16);
    const policy::GroupRange part =
        policy::take_slice(rest, static_cast<double>(wanted), grain,
                           candidate.discrete ? policy::End::front : policy::End::back,
                           candidate.oversize ? wanted : UINT64_MAX);
    if (rest.size() == 0) {
        split.unassigned.pop_back();
    }

    const policy::SliceCost &cost = choices_.slice_costs[index];
    Placement placement{.candidate = index,
                        .processor = candidate.processor,
                        .delay = cost.fetch * split.fraction(part.size()),
                        .run = cost.run * split.fraction(part.size()),
                        .option = &choices_.options[index]};
    loads_.add(placement, now);
    Split::InFlight &own = split.in_flight[candidate.processor];
    own = {own.slices + 1, own.groups + part.size(), own.slices == 0 ? now : own.since};
    view_.launch_slice(split, placement, part);
    return Step::handed_out;
}

} // namespace het::core::sched
