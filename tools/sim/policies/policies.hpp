// SPDX-License-Identifier: MIT
// Ways to decide where and when jobs run. het's own are those of libhet/policy.
#pragma once

#include "engine/engine.hpp"
#include "policy/heft.hpp"

#include <functional>

namespace het::sim {

enum class Policy : std::uint8_t { het, het_plan, het_queue, heft, peft, cpop, greedy, search };
inline constexpr std::array policy_names{"het",  "het-plan", "het-queue", "heft",
                                         "peft", "cpop",     "greedy",    "search"};

struct Options {
    Policy policy = Policy::het;
    policy::Weights weights;
    std::uint32_t seed = 0;      ///< of the search
    std::size_t evaluations = 0; ///< likewise; 0: as many as take a few seconds
};

/// Each job once, after those that it needs.
using Plan = std::vector<Placement>;

struct Point {
    Seconds makespan{};
    Joules joules;
    std::size_t missed = 0;
};

inline double cost_of(const Point &point, policy::Weights weights) {
    return (weights.time * point.makespan.count()) + (weights.energy * point.joules.value);
}

struct Outcome {
    Policy policy; ///< never Policy::het, which stands for one of the next two
    Run run;
    std::vector<Point> front; ///< from a search, the quickest first
};

Outcome simulate(const Scenario &scenario, const Options &options);

// ---- Its parts ----

using GraphPlanner = std::function<policy::Schedule(const policy::TaskGraph &)>;
/// Calls `planner` for the whole workload, or for each part of a long one.
Plan plan_with(const Scenario &scenario, const GraphPlanner &planner);
/// With one of the planners. `runs` is as for policy::plan_graph().
Plan make_plan(const Scenario &scenario, Policy planner, policy::Weights weights,
               double runs = HUGE_VAL);
/// Simulates het's plan, HEFT's, PEFT's and each device alone, and returns the one of least cost.
/// A planner can't see shared fabrics, copy engines or heat, so its own favourite may lose.
std::pair<Plan, Run> best_plan(const Scenario &scenario, policy::Weights weights);
Run follow(const Scenario &scenario, const Plan &plan);
/// What a run came to. A job that ran in slices goes to the device that did the largest.
Plan plan_of(const Scenario &scenario, const Run &run);

/// Places each job when its turn comes, with libhet's scheduler. Only the search `sets_states`.
Run run_queue(const Scenario &scenario, policy::Weights weights, bool sets_states = false);

inline constexpr std::size_t max_searched_jobs = 50'000;

/// Its front has the plans that no other beats in both time and energy, of those that miss fewest
/// deadlines. Its run is of the one that the weights prefer.
Outcome search(const Scenario &scenario, const Options &options);

/// Critical Path On a Processor (Topcuoglu, Hariri and Wu, 2002).
policy::Schedule cpop(const policy::TaskGraph &graph);
/// Each task in turn goes where it ends soonest.
policy::Schedule greedy(const policy::TaskGraph &graph);

/// What the machine draws while it waits.
Watts idle_power(const Platform &platform);

} // namespace het::sim
