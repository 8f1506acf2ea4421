// SPDX-License-Identifier: MIT
// Starts from the other policies' plans, changes those on the front at random, and judges each by
// simulating it.
#include "base/error.hpp"
#include "policies/policies.hpp"

#include <random>

namespace het::sim {
namespace {

/// The size of the front. More spreads the search thin, and fewer leaves gaps in the curve.
constexpr std::size_t most_kept = 48;
/// By default the search ends after this many plans or simulated events. More of either makes
/// `--html` slow, and fewer gives a worse front. Events include the polls of thermal governors.
constexpr std::size_t default_evaluations = 4000, default_events = 10'000'000;

struct ScoredPlan {
    Point point;
    Plan plan;
};

/// Pareto dominance, in which a difference within rounding error counts as a tie.
bool no_worse(const Point &a, const Point &b) {
    constexpr double slack = 1 + 1e-9;
    return a.missed < b.missed || (a.missed == b.missed && a.makespan <= b.makespan * slack &&
                                   a.joules <= b.joules * slack);
}

class Search {
public:
    Search(const Scenario &scenario, std::uint32_t seed) : scenario_(scenario), random_(seed) {}

    void consider(Plan plan) {
        const Run run = follow(scenario_, plan);
        events_ += run.events;
        const Point point{run.makespan, run.joules, run.missed};
        // A plan replaces an older one that it ties with, so that the search can cross a plateau.
        std::erase_if(front_, [&](const ScoredPlan &each) { return no_worse(point, each.point); });
        if (std::ranges::any_of(
                front_, [&](const ScoredPlan &each) { return no_worse(each.point, point); })) {
            return;
        }
        const auto place = std::ranges::lower_bound(
            front_, point.makespan, {}, [](const ScoredPlan &each) { return each.point.makespan; });
        front_.insert(place, {point, std::move(plan)});
        drop_most_crowded();
    }

    /// Considers the plan repeatedly, each time with every device one performance state lower.
    void consider_all_states(Plan plan) {
        for (bool changed = true; changed;) {
            consider(plan);
            changed = false;
            for (Placement &placement : plan) {
                changed = changed || placement.state != 0;
                placement.state -= placement.state != 0 ? 1 : 0;
            }
        }
    }

    void try_mutation() {
        Plan plan = front_[below(front_.size())].plan;
        for (auto changes = plan.empty() ? 0 : 1 + below(3); changes > 0; --changes) {
            mutate(plan);
        }
        consider(std::move(plan));
    }

    [[nodiscard]] const std::vector<ScoredPlan> &front() const { return front_; }
    [[nodiscard]] std::size_t events() const { return events_; }

private:
    std::size_t below(std::size_t count) { return random_() % count; }

    /// Moves one job, its task's repeats or some of its device's jobs, or sets their state.
    void mutate(Plan &plan) {
        const auto &[platform, workload] = scenario_;
        if (below(10) == 0) {
            std::ranges::for_each(plan, [in_order = !plan.front().in_order](Placement &each) {
                each.in_order = in_order;
            });
            return;
        }
        const Placement sample = plan[below(plan.size())];
        const std::size_t reach = below(4);
        const bool moves = below(2) == 0 || platform.devices[sample.device].fastest() == 0;
        const auto device = moves ? static_cast<Id>(below(platform.devices.size())) : sample.device;
        const std::size_t state = below(platform.devices[device].fastest() + 1);
        for (Placement &each : plan) {
            const bool same_task =
                scenario_.workload.jobs[each.job].task == workload.jobs[sample.job].task;
            const bool same_device = each.device == sample.device;
            const std::array selected{each.job == sample.job, same_task, same_device,
                                      same_device && below(4) == 0};
            if (selected.at(reach) && workload.task_of(each.job).timing(platform, device)) {
                each.device = device;
                each.state = state;
            }
        }
    }

    /// Drops the point whose neighbours are closest together.
    void drop_most_crowded() {
        if (front_.size() <= most_kept) {
            return;
        }
        const auto room = [&](std::size_t index) {
            const Point &before = front_[index - 1].point;
            const Point &after = front_[index + 1].point;
            return (after.makespan - before.makespan).count() *
                   (before.joules - after.joules).value;
        };
        std::size_t tightest = 1;
        for (std::size_t index = 2; index + 1 < front_.size(); ++index) {
            tightest = room(index) < room(tightest) ? index : tightest;
        }
        front_.erase(front_.begin() + static_cast<std::ptrdiff_t>(tightest));
    }

    const Scenario &scenario_;
    std::mt19937 random_;
    std::size_t events_ = 0;
    std::vector<ScoredPlan> front_; ///< the quickest first
};

} // namespace

Outcome search(const Scenario &scenario, const Options &options) {
    const std::size_t jobs = scenario.workload.size();
    if (jobs > max_searched_jobs) {
        throw core::Error(E2BIG, "the search takes at most {} jobs, and there are {}",
                          max_searched_jobs, jobs);
    }
    Search search(scenario, options.seed);
    for (const Policy planner : {Policy::heft, Policy::peft, Policy::cpop, Policy::greedy}) {
        search.consider_all_states(make_plan(scenario, planner, {}));
    }
    search.consider_all_states(best_plan(scenario, {}).first);
    // From caring for time alone to caring for energy alone, in terms of the quickest plan so far.
    const Point quickest = search.front().front().point;
    const double rate =
        quickest.joules.value > 0 ? quickest.makespan.count() / quickest.joules.value : 1;
    for (const double part : {0.0, 0.5, 0.8, 1.0}) {
        const policy::Weights weights{1 - part, part * rate};
        search.consider_all_states(make_plan(scenario, Policy::het_plan, weights, 0));
        search.consider_all_states(
            plan_of(scenario, run_queue(scenario, weights, /*sets_states=*/true)));
    }
    const bool by_default = options.evaluations == 0;
    const std::size_t last_event = by_default ? search.events() + default_events : SIZE_MAX;
    for (auto left = by_default ? default_evaluations : options.evaluations;
         left > 0 && search.events() < last_event; --left) {
        search.try_mutation();
    }
    const ScoredPlan &chosen =
        *std::ranges::min_element(search.front(), {}, [&](const ScoredPlan &each) {
            return cost_of(each.point, options.weights);
        });
    Outcome outcome{Policy::search, follow(scenario, chosen.plan)};
    for (const ScoredPlan &each : search.front()) {
        outcome.front.push_back(each.point);
    }
    return outcome;
}

} // namespace het::sim
