// SPDX-License-Identifier: MIT
// Abstract interpretation of an access summary, for one job's scalars and range.
#pragma once

#include "analysis/arithmetic.hpp"
#include "base/shape.hpp"

#include <functional>
#include <span>
#include <string_view>

namespace het::core::analysis {

/// Gives a summary's nodes their values as affine forms over the work-items' ids, the loops'
/// iteration numbers, and symbols for what can't be followed. It is always at one region, and knows
/// the conditions of that region and of all above it.
class Evaluator {
public:
    /// `scalars` has the bytes of each argument. If the kernel doesn't use groups, the analysis
    /// counts each work-item as a group.
    Evaluator(const source::Summary &summary, const Slice &slice, bool uses_groups,
              std::span<const std::string_view> scalars);

    /// Whatever is learned or assumed while it lives is then forgotten.
    class Scope {
    public:
        explicit Scope(Evaluator &evaluator);
        Scope(const Scope &) = delete;
        Scope &operator=(const Scope &) = delete;
        ~Scope();

        /// Whether the symbol is older than the scope.
        [[nodiscard]] bool outlives(Symbol symbol) const {
            return symbol < mark_.constraints.symbols;
        }

    private:
        Evaluator &evaluator_;
        Arithmetic::Mark mark_;
        std::size_t values_, conditions_;
    };

    /// What entering a region has shown.
    struct Entry {
        /// The condition is equivalent to the inequalities that it has added to conditions().
        bool exact = true;
        /// For a loop: the number of the current iteration, from 0, and whether that is bounded.
        std::optional<Symbol> iteration;
        bool bounded = false;
    };

    /// Goes to a child of the current region.
    Entry enter(source::RegionId region, bool with_loop = true);
    Affine value(source::NodeId node);

    static constexpr Symbol group_id(unsigned dim) { return dim; }
    static constexpr Symbol local_id(unsigned dim) { return 3 + dim; }
    static constexpr Symbol id_symbols = 6;
    [[nodiscard]] Integer group_size(unsigned dim) const {
        return uses_groups_ ? slice_.group[dim] : 1;
    }

    [[nodiscard]] Arithmetic &arithmetic() { return arithmetic_; }
    [[nodiscard]] const Constraints &facts() const { return arithmetic_.facts; }
    /// The forms that the regions' conditions have made at least 0.
    [[nodiscard]] std::span<const Affine> conditions() const { return conditions_; }
    /// Whether an operation that the optimiser assumes not to overflow might.
    [[nodiscard]] bool may_overflow() const { return may_overflow_; }

private:
    /// Counts a step of the recursion. Past the limits, nothing more is found out.
    class Step;
    /// One of the values that a select or a merge may have.
    struct Case {
        source::NodeId value;
        source::RegionId edge; ///< of a merge
        bool truth;            ///< of a select's condition
    };

    // In evaluator.cpp
    void bind(source::NodeId node, Affine form);
    Affine compute(const source::Node &node);
    [[nodiscard]] Affine scalar(const source::ScalarField &field) const;
    Affine operation(const source::Node &node);
    Affine truth_value(source::NodeId node);

    // In conditions.cpp
    /// Assumes that the node isn't 0, or that it is. Returns whether that is captured exactly.
    bool assume(source::NodeId id, bool truth);
    bool is_possible(source::NodeId node, bool truth);
    bool assume_logical(const source::Node &node, bool truth);
    bool assume_comparison(const source::Node &node, bool truth);
    bool assume_difference(const Affine &difference, bool nonzero);
    bool assume_choice(source::NodeId id, bool truth);
    void add_condition(const Affine &form);
    void evaluate_inputs(source::NodeId id);
    std::vector<Case> cases_of(const source::Node &node);
    void enter_case(const source::Node &node, const Case &which);
    void enter_path(source::RegionId from, source::RegionId to, bool with_loops);
    Affine choose(const source::Node &node);

    // In loops.cpp
    void enter_loop(source::RegionId header, Entry &entry);
    std::vector<std::optional<Integer>> steps_of(const source::Loop &loop);
    std::optional<Integer> last_iteration(source::RegionId header,
                                          const std::function<void(const Affine &)> &bind_at);
    Affine bound_by_induction(source::RegionId header, source::NodeId node, const Affine &first);

    const source::Summary &summary_;
    Slice slice_;
    bool uses_groups_;
    std::span<const std::string_view> scalars_;
    Arithmetic arithmetic_;
    std::vector<Affine> conditions_;

    struct Binding {
        source::NodeId node;
        std::uint32_t hidden; ///< the node's earlier binding
        Affine form;
    };
    std::vector<Binding> bindings_;
    std::vector<std::uint32_t> binding_of_; ///< by node

    unsigned depth_ = 0;
    std::size_t steps_left_;
    unsigned trials_ = 0; ///< under way, with values that the kernel may never have
    bool may_overflow_ = false;
};

class Evaluator::Step {
public:
    explicit Step(Evaluator &evaluator) : evaluator_(evaluator) {
        constexpr unsigned max_depth = 200;
        allowed_ = ++evaluator.depth_ <= max_depth && evaluator.steps_left_ != 0;
        evaluator.steps_left_ -= allowed_ ? 1 : 0;
        evaluator.may_overflow_ |= !allowed_;
    }
    Step(const Step &) = delete;
    Step &operator=(const Step &) = delete;
    ~Step() { --evaluator_.depth_; }

    explicit operator bool() const { return allowed_; }

private:
    Evaluator &evaluator_;
    bool allowed_;
};

} // namespace het::core::analysis
