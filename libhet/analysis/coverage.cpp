// SPDX-License-Identifier: MIT
#include "analysis/coverage.hpp"

namespace het::core::analysis {
namespace {

/// Counts a form's group and local ids along a dimension as one global id, which takes the place of
/// the local one. False if the form tells them apart.
bool join_ids(Affine &form, unsigned dim, Integer group_size) {
    const Integer per_item = form.factor_of(Evaluator::local_id(dim));
    const Integer per_group = form.factor_of(Evaluator::group_id(dim));
    form = form - Affine::of(Evaluator::group_id(dim), per_group);
    return per_group == per_item * group_size;
}

} // namespace

Integer Lattice::last() const {
    Integer last = first;
    for (const Axis &axis : axes) {
        last += axis.stride * (axis.count - 1);
    }
    return last;
}

std::optional<Lattice> lattice_of(const Affine &offset, const Evaluator &evaluator,
                                  std::span<const Affine> conditions,
                                  std::span<const Symbol> iterations) {
    const Constraints &facts = evaluator.facts();
    const auto is_index = [&](const Affine::Term &term) {
        return term.symbol < Evaluator::id_symbols ||
               std::ranges::count(iterations, term.symbol) != 0;
    };
    std::vector<Affine> forms{offset};
    forms.insert(forms.end(), conditions.begin(), conditions.end());
    Constraints box;
    for (const Affine &form : forms) {
        if (!std::ranges::all_of(form.terms(), is_index)) {
            return std::nullopt;
        }
    }
    const Symbol symbols = iterations.empty() ? Evaluator::id_symbols : iterations.back() + 1;
    for (Symbol symbol = 0; symbol < symbols; ++symbol) {
        Interval range = facts.range_of(symbol);
        // A test of the global id cuts the last group short, which is no box in both ids.
        if (const unsigned dim = symbol - Evaluator::local_id(0);
            dim < 3 && evaluator.group_size(dim) > 1) {
            const Integer size = evaluator.group_size(dim);
            auto joined = forms;
            if (std::ranges::all_of(joined,
                                    [&](Affine &form) { return join_ids(form, dim, size); })) {
                forms = std::move(joined);
                range =
                    facts.bounds(Affine::of(Evaluator::group_id(dim), size) + Affine::of(symbol));
            }
        }
        box.add_symbol(range);
    }
    const auto always_holds = [&](const Affine &form) { return box.box_bounds(form).low >= 0; };
    if (!std::all_of(forms.begin() + 1, forms.end(), always_holds)) {
        return std::nullopt;
    }
    Lattice lattice{box.box_bounds(forms.front()).low, {}};
    for (const auto &[symbol, factor] : forms.front().terms()) {
        if (!box.range_of(symbol).single()) {
            lattice.axes.push_back({magnitude(factor), box.range_of(symbol).width() + 1});
        }
    }
    std::ranges::sort(lattice.axes, {}, &Lattice::Axis::stride);
    return lattice;
}

bool covers(std::vector<SureWrite> writes, Integer first, Integer width, Integer rows,
            Integer pitch) {
    std::ranges::sort(writes, {}, [](const SureWrite &write) { return write.places.first; });
    if (writes.empty() || writes.front().places.first != first) {
        return false;
    }
    // Stores to neighbouring fields are one wider store.
    const auto &axes = writes.front().places.axes;
    Integer run = 0;
    for (const SureWrite &write : writes) {
        if (write.places.axes == axes && write.places.first <= first + run) {
            run = std::max(run, write.places.first + write.size - first);
        }
    }
    Integer runs = 1;
    for (const auto &[stride, count] : axes) {
        if (runs == 1 && stride <= run) {
            run += stride * (count - 1);
        } else if (stride % pitch == 0 && stride / pitch <= runs) {
            runs += stride / pitch * (count - 1);
        } else {
            return false;
        }
    }
    return run >= ((rows - 1) * pitch) + width || (run >= width && runs >= rows);
}

} // namespace het::core::analysis
