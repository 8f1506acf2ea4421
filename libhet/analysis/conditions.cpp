// SPDX-License-Identifier: MIT
// The evaluator's part for conditions, and for values that depend on one.
#include "analysis/evaluator.hpp"

namespace het::core::analysis {

using source::Node;
using source::NodeId;
using source::none;
using source::Operation;
using source::RegionId;

void Evaluator::add_condition(const Affine &form) {
    conditions_.push_back(form);
    // The newest symbol may stand for a limit that the kernel has clamped.
    if (!form.terms().empty() && form.terms().back().symbol >= id_symbols) {
        arithmetic_.facts.assume_transitively(form, form.terms().back().symbol);
    } else {
        arithmetic_.facts.assume(form);
    }
}

bool Evaluator::is_possible(NodeId node, bool truth) {
    const Scope scope(*this);
    assume(node, truth);
    return !facts().contradictory();
}

/// Evaluates what a condition is made of, so that the scopes that try it needn't each do so.
void Evaluator::evaluate_inputs(NodeId id) {
    const Node &node = summary_.nodes[id];
    const bool is_test =
        node.operation >= Operation::bit_and && node.operation <= Operation::sle && node.bits == 1;
    const Step step(*this);
    if (!step || binding_of_[id] != none) {
        return;
    }
    if (!is_test) {
        value(id);
        return;
    }
    for (const NodeId operand : node.operands) {
        if (operand != none) {
            evaluate_inputs(operand);
        }
    }
}

bool Evaluator::assume(NodeId id, bool truth) {
    const Step step(*this);
    const Node &node = summary_.nodes[id];
    if (!step || facts().contradictory()) {
        return false;
    }
    switch (node.operation) {
    case Operation::zext:
    case Operation::sext:
        return assume(node.operands[0], truth);
    case Operation::trunc:
        if (arithmetic_.is_within(value(node.operands[0]), {0, 1})) {
            return assume(node.operands[0], truth);
        }
        break;
    case Operation::bit_xor:
        if (node.bits == 1 && summary_.nodes[node.operands[1]].operation == Operation::constant) {
            return assume(node.operands[0], truth == (summary_.nodes[node.operands[1]].value == 0));
        }
        break;
    case Operation::bit_and:
    case Operation::bit_or:
        if (node.bits == 1 || (arithmetic_.is_within(value(node.operands[0]), {0, 1}) &&
                               arithmetic_.is_within(value(node.operands[1]), {0, 1}))) {
            return assume_logical(node, truth);
        }
        break;
    case Operation::eq:
    case Operation::ne:
    case Operation::ult:
    case Operation::ule:
    case Operation::slt:
    case Operation::sle:
        return assume_comparison(node, truth);
    case Operation::select:
    case Operation::merge:
        return assume_choice(id, truth);
    default:
        break;
    }
    return assume_difference(arithmetic_.as_signed(value(id), node.bits), truth);
}

bool Evaluator::assume_logical(const Node &node, bool truth) {
    const auto [first, second, unused] = node.operands;
    if ((node.operation == Operation::bit_and) == truth) {
        const bool exact = assume(first, truth);
        return assume(second, truth) && exact;
    }
    // Only one of them need hold, which says something only if the other can't.
    evaluate_inputs(first);
    if (!is_possible(first, truth)) {
        return assume(second, truth);
    }
    return !is_possible(second, truth) && assume(first, truth);
}

bool Evaluator::assume_comparison(const Node &node, bool truth) {
    const Node &right_node = summary_.nodes[node.operands[1]];
    const bool equality = node.operation == Operation::eq || node.operation == Operation::ne;
    const bool differs = (node.operation == Operation::ne) == truth;
    if (equality && right_node.operation == Operation::constant && right_node.value == 0) {
        return assume(node.operands[0], differs);
    }
    const bool is_unsigned = node.operation == Operation::ult || node.operation == Operation::ule;
    const Interval range =
        is_unsigned ? unsigned_range(right_node.bits) : signed_range(right_node.bits);
    const Affine left = arithmetic_.wrap(value(node.operands[0]), range);
    const Affine right = arithmetic_.wrap(value(node.operands[1]), range);
    if (equality) {
        return assume_difference(left - right, differs);
    }
    const bool strict = node.operation == Operation::ult || node.operation == Operation::slt;
    add_condition((truth ? right - left : left - right) - (strict == truth ? 1 : 0));
    return true;
}

bool Evaluator::assume_difference(const Affine &difference, bool nonzero) {
    if (!nonzero) {
        add_condition(difference);
        add_condition(-1 * difference);
        return true;
    }
    // In a guess at a loop's length, the difference is taken to move towards zero and stop there.
    const Integer trend =
        arithmetic_.never_wraps ? difference.factor_of(*arithmetic_.never_wraps) : 0;
    const Interval range = facts().bounds(difference);
    if (trend == 0 && range.low < 0 && range.high > 0) {
        return false;
    }
    const bool positive = trend != 0 ? trend < 0 : range.low >= 0;
    add_condition((positive ? difference : -1 * difference) - 1);
    return true;
}

std::vector<Evaluator::Case> Evaluator::cases_of(const Node &node) {
    if (node.operation == Operation::select) {
        for (const NodeId operand : node.operands) {
            evaluate_inputs(operand);
        }
        return {{node.operands[1], none, true}, {node.operands[2], none, false}};
    }
    const source::Merge &merge = summary_.merges[node.value];
    for (const NodeId input : merge.inputs) {
        evaluate_inputs(input);
    }
    std::vector<Case> cases;
    cases.reserve(merge.alternatives.size());
    for (const auto &[edge, result] : merge.alternatives) {
        cases.push_back({result, edge, true});
    }
    return cases;
}

void Evaluator::enter_path(RegionId from, RegionId to, bool with_loops) {
    if (const Step step(*this); step && to != from) {
        enter_path(from, summary_.regions[to].parent, with_loops);
        enter(to, with_loops);
    }
}

void Evaluator::enter_case(const Node &node, const Case &which) {
    if (node.operation == Operation::select) {
        assume(node.operands[0], which.truth);
    } else {
        enter_path(summary_.merges[node.value].region, which.edge, true);
    }
}

/// A flag that is set on only one path gives all that is known on that path.
bool Evaluator::assume_choice(NodeId id, bool truth) {
    const Node &node = summary_.nodes[id];
    std::vector<Case> cases = cases_of(node);
    std::erase_if(cases, [&](const Case &which) {
        const Scope scope(*this);
        enter_case(node, which);
        assume(which.value, truth);
        return facts().contradictory();
    });
    if (cases.empty()) {
        arithmetic_.facts.assume_false();
    } else if (cases.size() == 1) {
        enter_case(node, cases.front());
        assume(cases.front().value, truth);
    } else {
        assume_difference(arithmetic_.as_signed(value(id), node.bits), truth);
    }
    return false;
}

/// The result is one case's form plus a bounded error, as for a clamped index, if that is tighter
/// than the range of all cases.
Affine Evaluator::choose(const Node &node) {
    std::vector<std::pair<Case, Interval>> before_base; // their values have no symbol from outside
    std::optional<Affine> base;
    Interval range = empty_interval;
    Interval error = empty_interval;
    Integer step = source::widest_alignment; // divides all values and errors
    for (const Case &which : cases_of(node)) {
        const Scope scope(*this);
        enter_case(node, which);
        const Affine form = facts().contradictory() ? Affine() : value(which.value);
        const Interval values = facts().bounds(form);
        if (facts().contradictory() || values.empty()) {
            continue;
        }
        range = hull(range, values);
        step = alignment_of(form, step);
        const Affine outer = form.transform([&](const Affine::Term &term) {
            return scope.outlives(term.symbol) ? term.factor : 0;
        });
        if (!base && !outer.terms().empty()) {
            base = outer;
        }
        if (base) {
            error = hull(error, facts().bounds(form - *base));
        } else {
            before_base.emplace_back(which, values);
        }
    }
    const auto multiple_in = [&](const Interval &values) {
        return step *
               arithmetic_.symbol_in({-floor_div(-values.low, step), floor_div(values.high, step)});
    };
    if (range.empty() || !signed_range(100).contains(range)) {
        return arithmetic_.unknown(node.bits);
    }
    if (!base) {
        return multiple_in(range);
    }
    for (const auto &[which, values] : before_base) {
        const Scope scope(*this);
        enter_case(node, which);
        const Interval there = facts().bounds(*base);
        error = hull(error, {values.low - there.high, values.high - there.low});
    }
    if (error.empty() || (error.width() >= range.width() && !error.single())) {
        Affine result = multiple_in(range);
        arithmetic_.facts.assume_within(result - *base, error.empty() ? Interval() : error);
        return result;
    }
    Affine result = *base + multiple_in(error);
    arithmetic_.facts.assume_within(result, range);
    return result;
}

} // namespace het::core::analysis
