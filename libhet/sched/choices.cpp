// SPDX-License-Identifier: MIT
#include "sched/choices.hpp"

#include <algorithm>

namespace het::core::sched {

bool Choices::find(JobId id, std::span<const Seconds> held) {
    job.id = id;
    job.candidates.clear();
    return view_.find_candidates(job, held);
}

policy::Objective Choices::objective(Clock::time_point now, bool with_horizon) {
    policy::Objective result = view_.objective(job.id);
    if (with_horizon || result.weights.energy > 0 || result.deadline) {
        result.horizon = loads_.horizon(now);
    }
    return result;
}

void Choices::price(policy::GroupRange part, Clock::time_point now, std::span<const Seconds> held,
                    bool in_full) {
    static constexpr policy::Option blank;
    options.assign(job.candidates.size(), blank);
    view_.price(job, part, in_full, options);
    for (std::size_t index = 0; index < options.size(); ++index) {
        const CandidateView &candidate = job.candidates[index];
        policy::Option &option = options[index];
        const Seconds ahead = held.empty() ? Seconds{} : held[candidate.processor];
        loads_.set_queue(option, candidate.processor, ahead, job.inputs_ready, now);

        if (candidate.other_programs != nullptr) {
            const Seconds own = option.run.time * part.size() / job.groups;
            option.queue += candidate.other_programs->delay(
                loads_[candidate.processor].pending() + ahead + own, option.occupancy);
        }
    }
}

/// `priced_fraction` is the part of the job whose copies `options` has.
void Choices::price_slices(double priced_fraction) {
    slice_costs.clear();
    for (const policy::Option &option : options) {
        const bool discrete = job.candidates[slice_costs.size()].discrete;
        const SliceTimes times = view_.slice_times(slice_costs.size(), option);
        const double bytes = static_cast<double>(option.bytes) / priced_fraction;
        slice_costs.push_back(
            {.ready = option.start + std::max(option.queue, option.link_queue),
             .fixed =
                 (discrete ? option.dispatch : tuning::host_slice_overhead) + option.shared_fetch,
             .run = times.run,
             .fetch = (option.fetch.time - option.shared_fetch) / priced_fraction,
             .write_back = option.write_back.time / priced_fraction,
             .joules = policy::energy_of(option, times.run, static_cast<std::uint64_t>(bytes)),
             .min_fraction =
                 std::clamp(times.min_fraction, 1 / static_cast<double>(job.groups), 1.0),
             .shortest = discrete ? tuning::shortest_discrete_slice * option.overhead_scale
                                  : tuning::shortest_host_slice,
             .confidence = times.confidence,
             .overhead = tuning::discrete_slice_overhead * option.overhead_scale});
    }
}

void Choices::price_rest(const Split &split, Clock::time_point now) {
    price(split.unassigned.back(), now, {}, true);
    price_slices(split.fraction(split.unassigned.back().size()));
    for (std::size_t index = 0; index < slice_costs.size(); ++index) {
        const auto found = split.in_flight.find(job.candidates[index].processor);
        if (found == split.in_flight.end()) {
            continue;
        }
        policy::SliceCost &cost = slice_costs[index];
        const Seconds busy = cost.pace() * split.fraction(found->second.groups);
        cost.ready = std::max({cost.ready, busy - Seconds(now - found->second.since), busy / 4});
        if (split.on_one_device) {
            cost.ready = {}; // it stays with the device that it has begun on, however busy that is
        }
    }
}

std::size_t Choices::weigh(const policy::Objective &objective) {
    estimates.resize(options.size());
    return (view_.is_exact() ? policy::weigh : policy::cheapest)(objective, options, estimates);
}

std::size_t Choices::compare(const policy::Objective &objective, bool may_split) {
    const std::size_t whole = weigh(objective);
    plans.clear();
    if (!may_split || !job.may_split ||
        estimates[whole].transfer + estimates[whole].run <= tuning::worth_slicing) {
        return whole;
    }
    price_slices(1);
    plans = policy::plans_for(objective, slice_costs);
    for (const policy::SplitPlan &plan : plans) {
        policy::Option &option = options.emplace_back();
        const Seconds time = plan.finish * tuning::slicing_margin;
        option.run = {time, time};
        option.joules = plan.joules * tuning::slicing_margin;
        if (SplitHistory *const history = view_.split_history(plan.devices == 1)) {
            // A first run may also allocate and pin its buffers, which says nothing against slices.
            const policy::Prediction bias = history->bias.samples(1) > 1
                                                ? history->bias.predict(1, {Seconds(1)})
                                                : policy::History().predict(1, {Seconds(1)});
            option.run = {time * bias.time.count(), time * bias.least.count()};
            option.exploration = &history->exploration;
        }
    }
    return plans.empty() ? whole : weigh(objective);
}

/// This is the ski-rental rule: a device is started, or data is moved to it, once jobs have lost as
/// much without that as it costs. A clear gain is set against the little that a start in the
/// background costs, and a possible one against all of it.
void Choices::credit_losers(const policy::Objective &objective, std::size_t chosen) {
    // Earlier jobs are taken to have been like this one.
    const double jobs = std::max(view_.take_work_before_discovery() /
                                     std::max(options.front().run.time, Seconds(1e-9)),
                                 1.0);
    for (std::size_t index = 0; index < job.candidates.size(); ++index) {
        const Seconds start = options[index].start;
        const policy::Estimate &estimate = estimates[index];
        if (index != chosen && estimate.data_regret > Seconds{}) {
            view_.credit_inputs(index, estimate.data_regret);
        }
        if (start > Seconds{}) {
            const double part = job.candidates[index].opened ? tuning::background_compile_cost
                                                             : tuning::background_start_cost;
            double &credit = *job.candidates[index].start_credit;
            credit += jobs * std::max(estimate.regret, estimate.clear_gain / part);
            if (index == chosen || credit > policy::cost_of_delay(objective, start)) {
                job.candidates[index].starting = !view_.prepare(index);
            }
        }
    }
}

Seconds Choices::longest_host_slice() const {
    Seconds longest =
        job.more_candidates_possible ? tuning::slice_before_discovery : Seconds::max();
    for (std::size_t index = 0; index < job.candidates.size(); ++index) {
        if (job.candidates[index].starting && job.candidates[index].discrete) {
            longest =
                std::min(longest, std::max(options[index].start / 4, tuning::worth_discovery));
        }
    }
    return longest;
}

} // namespace het::core::sched
