// SPDX-License-Identifier: MIT
// The evaluator's part for loops. A loop's variables get their values when its header is entered,
// before any condition inside it is assumed, so that those hold for every iteration.
#include "analysis/evaluator.hpp"

#include <utility>

namespace het::core::analysis {
namespace {

using source::NodeId;
using source::RegionId;

/// More iterations than any loop lives to make.
constexpr Integer endless = power_of_two(62);

} // namespace

/// For each variable, the constant that an iteration adds to it, if there is one.
std::vector<std::optional<Integer>> Evaluator::steps_of(const source::Loop &loop) {
    const Scope scope(*this);
    for (const NodeId node : loop.recurrences) {
        bind(node, arithmetic_.unknown(summary_.nodes[node].bits));
    }
    std::vector<std::optional<Integer>> steps;
    for (const NodeId node : loop.recurrences) {
        const source::Node &variable = summary_.nodes[node];
        const Affine step =
            facts().simplified(value(variable.operands[1]) - value(node)).reduced(variable.bits);
        steps.push_back(step.terms().empty() && !step.overflowed() ? std::optional(step.constant())
                                                                   : std::nullopt);
    }
    return steps;
}

/// Guesses the last iteration as if nothing wrapped, and then proves that none can follow it.
/// `bind_at` gives the variables their values in an iteration.
std::optional<Integer>
Evaluator::last_iteration(RegionId header, const std::function<void(const Affine &)> &bind_at) {
    const auto go_round = [&](const Affine &iteration) {
        bind_at(iteration);
        enter_path(header, summary_.loops[summary_.regions[header].loop].back_edge, false);
        return !facts().contradictory();
    };
    Integer last = 0;
    {
        const Scope scope(*this);
        const Symbol iteration = arithmetic_.facts.add_symbol({0, endless});
        const auto outer = std::exchange(arithmetic_.never_wraps, iteration);
        last = go_round(Affine::of(iteration)) ? facts().range_of(iteration).high + 1 : 0;
        arithmetic_.never_wraps = outer;
    }
    const Scope scope(*this);
    return last < endless && !go_round(last) ? std::optional(last) : std::nullopt;
}

/// For a variable that is halved or doubled, say: a range that it starts in and can't leave.
Affine Evaluator::bound_by_induction(RegionId header, NodeId node, const Affine &first) {
    const source::Node &variable = summary_.nodes[node];
    const Interval start = facts().bounds(first);
    for (const Integer high : {start.high, signed_range(variable.bits).high}) {
        const Interval guess{std::min<Integer>(start.low, 0), high};
        Interval reached = start;
        if (signed_range(variable.bits).contains(guess) && guess.contains(start)) {
            const Scope scope(*this);
            bind(node, arithmetic_.symbol_in(guess));
            enter_path(header, summary_.loops[summary_.regions[header].loop].back_edge, false);
            const Interval next = facts().bounds(value(variable.operands[1]));
            reached = facts().contradictory() ? start : hull(start, next);
        } else {
            break;
        }
        if (guess.contains(reached)) {
            return arithmetic_.symbol_in(reached);
        }
    }
    return arithmetic_.unknown(variable.bits);
}

void Evaluator::enter_loop(RegionId header, Entry &entry) {
    const source::Loop &loop = summary_.loops[summary_.regions[header].loop];
    std::vector<Affine> firsts;
    firsts.reserve(loop.recurrences.size());
    for (const NodeId node : loop.recurrences) {
        firsts.push_back(value(summary_.nodes[node].operands[0]));
    }
    ++trials_;
    const auto steps = steps_of(loop);
    const auto bind_at = [&](const Affine &iteration) {
        for (std::size_t index = 0; index < steps.size(); ++index) {
            const NodeId node = loop.recurrences[index];
            bind(node, steps[index] ? firsts[index] + (*steps[index] * iteration)
                                    : arithmetic_.unknown(summary_.nodes[node].bits));
        }
    };
    const auto last = last_iteration(header, bind_at);
    entry.iteration = arithmetic_.facts.add_symbol({0, last.value_or(endless)});
    entry.bounded = last.has_value();
    bind_at(Affine::of(*entry.iteration));
    for (std::size_t index = 0; index < steps.size(); ++index) {
        if (!steps[index]) {
            bind(loop.recurrences[index],
                 bound_by_induction(header, loop.recurrences[index], firsts[index]));
        }
    }
    --trials_;

    // Nothing else evaluates the step to the next iteration, to see whether that overflows.
    if (trials_ == 0 && !may_overflow_) {
        const Scope scope(*this);
        enter_path(header, loop.back_edge, false);
        for (const NodeId node : loop.recurrences) {
            value(summary_.nodes[node].operands[1]);
        }
    }
}

} // namespace het::core::analysis
