// SPDX-License-Identifier: MIT
// The scheduler's account of where a job would go.
#include "base/text.hpp"
#include "sched/scheduler.hpp"

namespace het::core {
namespace {

/// Which part of the estimate does most to make `loser` dearer than `winner`.
std::string_view main_difference(const policy::Objective &objective, const Explanation &loser,
                                 const Explanation &winner) {
    const policy::Estimate &a = loser.estimate;
    const policy::Estimate &b = winner.estimate;
    const double per_second = objective.weights.time;
    const std::array<std::pair<double, std::string_view>, 4> parts{
        {{per_second * (a.run - b.run).count(), "it runs the kernel more slowly"},
         {per_second * (a.transfer - b.transfer).count(), "the data has to be moved"},
         {per_second * (a.wait - b.wait).count(),
          loser.option.start > winner.option.start ? "it has to be started" : "it is free later"},
         {objective.weights.energy * (a.joules - b.joules).value, "it takes more energy"}}};
    return std::ranges::max(parts).second;
}

std::string reason_for(const policy::Objective &objective, const Explanation &explanation,
                       const Explanation &winner) {
    if (objective.deadline && explanation.estimate.late) {
        return explanation.chosen ? "no device meets the deadline, and it is the fastest"
                                  : "it would miss the deadline";
    }
    if (objective.deadline) {
        return explanation.chosen ? "it meets the deadline with least energy"
                                  : "it meets the deadline, but takes more energy";
    }
    if (explanation.chosen) {
        return "it has the lowest cost";
    }
    return fmt::format("it costs {:.3g} times as much as {}, mostly because {}",
                       explanation.estimate.cost / winner.estimate.cost,
                       winner.backend->processor->name,
                       main_difference(objective, explanation, winner));
}

/// One for each processor, with the reason that holds unless it makes an candidate.
std::vector<Explanation> all_ineligible(Topology &topology, std::span<const Refusal> refusals) {
    std::vector<Explanation> explanations;
    for (const Processor &processor : topology.processors()) {
        explanations.push_back(
            {.backend = processor.backends.front(), .energy_origin = processor.energy.origin});
    }
    for (const auto &[backend, error] : refusals) {
        append_item(explanations[backend->processor->index].reason,
                    fmt::format("{}: {}", backend->info().engine, error->what()), "; ");
    }
    for (Explanation &explanation : explanations) {
        if (explanation.reason.empty()) {
            explanation.reason = "the job asks for another device";
        }
    }
    return explanations;
}

} // namespace

std::vector<std::pair<Candidate, policy::Option>> Scheduler::estimates(const Job &job) {
    follow_board(Clock::now());
    pricing_.collect(job);
    pricing_.price(job, job.detail->slice, now_, {}, true);
    std::vector<std::pair<Candidate, policy::Option>> result;
    result.reserve(pricing_.candidates.size());
    for (std::size_t index = 0; index < pricing_.candidates.size(); ++index) {
        result.emplace_back(pricing_.candidates[index], pricing_.options[index]);
    }
    return result;
}

std::vector<Explanation> Scheduler::explain(const Job &job,
                                            std::span<const std::pair<Candidate, Seconds>> starts) {
    follow_board(Clock::now());
    pricing_.collect(job);
    auto explanations = all_ineligible(topology_, pricing_.refusals);
    if (pricing_.candidates.empty()) {
        return explanations;
    }

    pricing_.price(job, job.detail->slice, now_, {}, true);
    for (std::size_t index = 0; index < pricing_.candidates.size(); ++index) {
        for (const auto &[candidate, start] : starts) {
            if (candidate.build == pricing_.candidates[index].build) {
                pricing_.options[index].start = start;
            }
        }
    }
    const policy::Objective objective = objective_for(job);
    const std::size_t way = compare(job, objective);
    const bool shared = way >= pricing_.candidates.size();
    const auto whole = std::span(estimates_).first(pricing_.candidates.size());
    const std::size_t best =
        policy::cheapest(objective, std::span(pricing_.options).first(whole.size()), whole);
    const auto shares = shared ? plans_[way - whole.size()].shares : std::vector<double>();
    for (std::size_t index = 0; index < whole.size(); ++index) {
        const DeviceBackend &backend = pricing_.candidates[index].backend();
        const double all_or_none = index == best ? 1 : 0;
        explanations[backend.processor->index] = {&backend,
                                                  true,
                                                  index == best,
                                                  pricing_.options[index],
                                                  whole[index],
                                                  backend.processor->energy.origin,
                                                  shared ? shares[index] : all_or_none};
    }
    const Explanation &winner = explanations[pricing_.candidates[best].backend().processor->index];
    for (Explanation &explanation : explanations) {
        if (!explanation.eligible) {
            continue;
        }
        explanation.reason = whole.size() > 1 ? reason_for(objective, explanation, winner)
                                              : "it is the only device that is eligible";
        if (shared && explanation.share > 0) {
            explanation.reason +=
                fmt::format("; in slices, which finish in {:.3g} s, it takes {:.0f}% of the job",
                            estimates_[way].finish().count(), 100 * explanation.share);
        }
    }
    return explanations;
}

} // namespace het::core
