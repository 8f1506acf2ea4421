// SPDX-License-Identifier: MIT
// The scheduler's account of where a job would go.
#include "base/text.hpp"
#include "runtime/scheduler.hpp"

namespace het::core {
namespace {

/// Which part of the estimate does most to make `loser` dearer than `winner`.
std::string_view main_difference(const policy::Machine &machine, const Verdict &loser,
                                 const Verdict &winner) {
    const policy::Estimate &a = loser.estimate;
    const policy::Estimate &b = winner.estimate;
    const double per_second = machine.weights.time;
    const std::array<std::pair<double, std::string_view>, 4> parts{
        {{per_second * (a.run - b.run).count(), "it runs the kernel more slowly"},
         {per_second * (a.transfer - b.transfer).count(), "the data has to be moved"},
         {per_second * (a.wait - b.wait).count(),
          loser.option.start > winner.option.start ? "it has to be started" : "it is free later"},
         {machine.weights.energy * (a.joules - b.joules).value, "it takes more energy"}}};
    return std::ranges::max(parts).second;
}

std::string reason_for(const policy::Machine &machine, const Verdict &verdict,
                       const Verdict &winner) {
    if (machine.deadline && verdict.estimate.late) {
        return verdict.chosen ? "no device meets the deadline, and it is the fastest"
                              : "it would miss the deadline";
    }
    if (machine.deadline) {
        return verdict.chosen ? "it meets the deadline with least energy"
                              : "it meets the deadline, but takes more energy";
    }
    if (verdict.chosen) {
        return "it has the lowest cost";
    }
    return fmt::format("it costs {:.3g} times as much as {}, mostly because {}",
                       verdict.estimate.cost / winner.estimate.cost, winner.route->processor->name,
                       main_difference(machine, verdict, winner));
}

/// One for each processor, with the reason that holds unless it makes an offer.
std::vector<Verdict> all_ineligible(Topology &topology, std::span<const Refusal> refusals) {
    std::vector<Verdict> verdicts;
    for (const Processor &processor : topology.processors()) {
        verdicts.push_back(
            {.route = processor.routes.front(), .energy_origin = processor.energy.origin});
    }
    for (const auto &[route, error] : refusals) {
        append_item(verdicts[route->processor->index].reason,
                    fmt::format("{}: {}", route->info().engine, error->what()), "; ");
    }
    for (Verdict &verdict : verdicts) {
        if (verdict.reason.empty()) {
            verdict.reason = "the job asks for another device";
        }
    }
    return verdicts;
}

} // namespace

std::vector<std::pair<Offer, policy::Option>> Scheduler::quotes(const Job &job) {
    follow_board(Clock::now());
    offers_.collect(job);
    offers_.price(job, job.request->slice, now_, {}, true);
    std::vector<std::pair<Offer, policy::Option>> result;
    result.reserve(offers_.offers.size());
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        result.emplace_back(offers_.offers[index], offers_.options[index]);
    }
    return result;
}

std::vector<Verdict> Scheduler::explain(const Job &job,
                                        std::span<const std::pair<Offer, Seconds>> starts) {
    follow_board(Clock::now());
    offers_.collect(job);
    auto verdicts = all_ineligible(topology_, offers_.refusals);
    if (offers_.offers.empty()) {
        return verdicts;
    }

    offers_.price(job, job.request->slice, now_, {}, true);
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        for (const auto &[offer, start] : starts) {
            if (offer.build == offers_.offers[index].build) {
                offers_.options[index].start = start;
            }
        }
    }
    const policy::Machine machine = machine_for(job);
    const std::size_t way = compare(job, machine);
    const bool shared = way >= offers_.offers.size();
    const auto whole = std::span(estimates_).first(offers_.offers.size());
    const std::size_t best =
        policy::cheapest(machine, std::span(offers_.options).first(whole.size()), whole);
    const auto shares = shared ? plans_[way - whole.size()].shares : std::vector<double>();
    for (std::size_t index = 0; index < whole.size(); ++index) {
        const Route &route = offers_.offers[index].route();
        const double all_or_none = index == best ? 1 : 0;
        verdicts[route.processor->index] = {&route,
                                            true,
                                            index == best,
                                            offers_.options[index],
                                            whole[index],
                                            route.processor->energy.origin,
                                            shared ? shares[index] : all_or_none};
    }
    const Verdict &winner = verdicts[offers_.offers[best].route().processor->index];
    for (Verdict &verdict : verdicts) {
        if (!verdict.eligible) {
            continue;
        }
        verdict.reason = whole.size() > 1 ? reason_for(machine, verdict, winner)
                                          : "it is the only device that is eligible";
        if (shared && verdict.share > 0) {
            verdict.reason +=
                fmt::format("; in slices, which finish in {:.3g} s, it takes {:.0f}% of the job",
                            estimates_[way].finish().count(), 100 * verdict.share);
        }
    }
    return verdicts;
}

} // namespace het::core
