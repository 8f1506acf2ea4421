// SPDX-License-Identifier: MIT
#include "analysis/evaluator.hpp"

#include <cstring>

namespace het::core::analysis {

using source::Node;
using source::NodeId;
using source::none;
using source::Operation;

Evaluator::Evaluator(const source::Summary &summary, const Slice &slice, bool uses_groups,
                     std::span<const std::string_view> scalars)
    : summary_(summary), slice_(slice), uses_groups_(uses_groups), scalars_(scalars),
      binding_of_(summary.nodes.size(), none), steps_left_(20'000 + (20 * summary.nodes.size())) {
    for (unsigned dim = 0; dim < 3; ++dim) {
        arithmetic_.facts.add_symbol(
            {slice.begin[dim] / group_size(dim), (Integer{slice.end[dim]} - 1) / group_size(dim)});
    }
    for (unsigned dim = 0; dim < 3; ++dim) {
        arithmetic_.facts.add_symbol({0, group_size(dim) - 1});
    }
}

Evaluator::Scope::Scope(Evaluator &evaluator)
    : evaluator_(evaluator), mark_(evaluator.arithmetic_.mark()),
      values_(evaluator.bindings_.size()), conditions_(evaluator.conditions_.size()) {}

Evaluator::Scope::~Scope() {
    for (auto &bindings = evaluator_.bindings_; bindings.size() > values_; bindings.pop_back()) {
        evaluator_.binding_of_[bindings.back().node] = bindings.back().hidden;
    }
    evaluator_.conditions_.resize(conditions_);
    evaluator_.arithmetic_.roll_back(mark_);
}

Evaluator::Entry Evaluator::enter(source::RegionId region, bool with_loop) {
    const source::Region &entered = summary_.regions[region];
    Entry entry;
    if (entered.condition != none) {
        entry.exact = assume(entered.condition, entered.truth);
    }
    if (entered.loop != none && with_loop && !facts().contradictory()) {
        enter_loop(region, entry);
    }
    return entry;
}

void Evaluator::bind(NodeId node, Affine form) {
    bindings_.push_back({node, binding_of_[node], std::move(form)});
    binding_of_[node] = bindings_.size() - 1;
}

Affine Evaluator::value(NodeId node) {
    const Node &described = summary_.nodes[node];
    if (described.operation == Operation::constant) {
        return described.value;
    }
    if (binding_of_[node] == none) {
        const Step step(*this);
        const bool is_test =
            described.operation >= Operation::eq && described.operation <= Operation::sle;
        const auto evaluate = [&] { return is_test ? truth_value(node) : compute(described); };
        const Affine form = !step ? arithmetic_.unknown(described.bits) : evaluate();
        bind(node, form.overflowed() ? arithmetic_.unknown(described.bits)
                                     : form.reduced(described.bits));
    }
    return bindings_[binding_of_[node]].form;
}

Affine Evaluator::scalar(const source::ScalarField &field) const {
    std::uint64_t bits = 0;
    const std::string_view bytes = scalars_[field.param].substr(field.offset, field.size);
    std::memcpy(&bits, bytes.data(), bytes.size());
    return bits;
}

Affine Evaluator::compute(const Node &node) {
    const auto dim = static_cast<unsigned>(node.value);
    const auto operand_bits = [&] { return summary_.nodes[node.operands[0]].bits; };
    switch (node.operation) {
    case Operation::scalar:
        return scalar(summary_.scalars[node.value]);
    case Operation::global_id:
        return dim >= slice_.dims ? Affine()
                                  : Affine::of(group_id(dim), group_size(dim)) +
                                        Affine::of(local_id(dim), group_size(dim) > 1 ? 1 : 0);
    case Operation::group_id:
        return Affine::of(group_id(dim), dim < slice_.dims ? 1 : 0);
    case Operation::local_id:
        return Affine::of(local_id(dim), group_size(dim) > 1 ? 1 : 0);
    case Operation::global_size:
        return slice_.range[dim];
    case Operation::local_size:
        return slice_.group[dim];
    case Operation::work_dim:
        return slice_.dims;
    case Operation::zext:
        return arithmetic_.as_unsigned(value(node.operands[0]), operand_bits());
    case Operation::sext:
        return arithmetic_.as_signed(value(node.operands[0]), operand_bits());
    case Operation::trunc:
        return value(node.operands[0]);
    case Operation::select:
    case Operation::merge:
        return choose(node);
    case Operation::unknown:
    case Operation::recurrence: // of a loop that hasn't been entered
        return arithmetic_.unknown(node.bits);
    default:
        return operation(node);
    }
}

Affine Evaluator::operation(const Node &node) {
    const Affine left = value(node.operands[0]);
    const Affine right = value(node.operands[1]);
    Affine result = arithmetic_.apply(node.operation, left, right, node.bits);
    if (node.no_signed_wrap && trials_ == 0 && !may_overflow_ && !facts().contradictory()) {
        const Interval range = signed_range(node.bits);
        may_overflow_ = !arithmetic_.is_within(result, range) ||
                        !arithmetic_.is_within(left, range) || !arithmetic_.is_within(right, range);
    }
    return result;
}

Affine Evaluator::truth_value(NodeId node) {
    evaluate_inputs(node);
    if (!is_possible(node, true)) {
        return 0;
    }
    return arithmetic_.symbol_in({is_possible(node, false) ? 0 : 1, 1});
}

} // namespace het::core::analysis
