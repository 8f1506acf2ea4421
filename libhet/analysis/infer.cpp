// SPDX-License-Identifier: MIT
#include "analysis/infer.hpp"

namespace het::core::analysis {
namespace {

using source::Access;
using source::AccessKind;

using source::Region;
using source::RegionId;

/// The walk is recursive, and runs on the program's own thread.
constexpr unsigned max_region_depth = 300;
/// For the cost of a loop whose length depends on data.
constexpr double guessed_iterations = 8;
constexpr Integer longest_believed_loop = power_of_two(30);

/// What the walk knows on its way down the tree of regions.
struct Path {
    unsigned depth = 0;
    double share = 1;     ///< of the work-items and iterations that get here
    unsigned nesting = 0; ///< of the branches that neighbouring work-items may take differently
    /// The region runs for all ids and iterations for which `conditions` hold.
    bool sure = true;
    std::vector<Affine> conditions;
    std::vector<Symbol> iterations; ///< of the enclosing loops
    std::vector<double> lengths;    ///< of those
    std::size_t whole_loops = 0;    ///< how many of those, from the outermost, can't end early
};

class Walk {
public:
    Walk(const source::Summary &summary, const Slice &slice, bool uses_groups,
         std::span<const Argument> arguments)
        : summary_(summary), arguments_(arguments), scalars_(scalars_of(arguments)),
          evaluator_(summary, slice, uses_groups, scalars_), accessed_(arguments.size()) {
        findings_.arguments.resize(arguments.size());
        findings_.accesses.resize(summary.accesses.size());
    }

    Findings run() {
        visit(0, {});
        findings_.may_overflow = findings_.may_overflow || evaluator_.may_overflow();
        return std::move(findings_);
    }

private:
    static std::vector<std::string_view> scalars_of(std::span<const Argument> arguments) {
        std::vector<std::string_view> scalars(arguments.size());
        std::ranges::transform(arguments, scalars.begin(), &Argument::scalar);
        return scalars;
    }

    [[nodiscard]] double count_ids() const {
        double count = 1;
        for (Symbol symbol = 0; symbol < Evaluator::id_symbols; ++symbol) {
            count *= static_cast<double>(evaluator_.facts().range_of(symbol).width() + 1);
        }
        return count;
    }

    void visit(RegionId id, Path path) {
        const Region &region = summary_.regions[id];
        if (++path.depth > max_region_depth) {
            give_up_on(id);
            return;
        }
        const Evaluator::Scope scope(evaluator_);
        const double ids = count_ids();
        const std::size_t known = evaluator_.conditions().size();
        const Evaluator::Entry entry = evaluator_.enter(id);
        if (evaluator_.facts().contradictory()) {
            return;
        }
        path.share *= count_ids() / ids;
        follow_branch(region, entry.exact, evaluator_.conditions().subspan(known), path);
        follow_loop(region, entry, path);
        add_cost(region, path);
        for (const std::uint32_t access : region.accesses) {
            // The test at a loop's head runs once more than is known to.
            visit_access(access, path.sure && region.loop == source::none ? &path : nullptr);
        }
        for (const RegionId child : region.children) {
            visit(child, path);
        }
    }

    void follow_branch(const Region &region, bool exact, std::span<const Affine> conditions,
                       Path &path) {
        const bool in_loop_test =
            region.parent != source::none && summary_.regions[region.parent].loop != source::none;
        if (region.reached == Region::Reached::always) {
            return;
        }
        path.sure = path.sure && exact && region.reached == Region::Reached::by_condition;
        path.conditions.insert(path.conditions.end(), conditions.begin(), conditions.end());
        const auto depends_on_data = [&](const Affine &form) {
            return std::ranges::any_of(form.terms(), [&](const Affine::Term &term) {
                return term.symbol >= Evaluator::id_symbols &&
                       std::ranges::count(path.iterations, term.symbol) == 0;
            });
        };
        if (region.condition != source::none &&
            (!exact || std::ranges::any_of(conditions, depends_on_data))) {
            path.share *= in_loop_test ? 1 : 0.5;
            findings_.traits.branches += weight_of(path);
            findings_.traits.nesting = std::max(findings_.traits.nesting, ++path.nesting);
        }
    }

    void follow_loop(const Region &region, const Evaluator::Entry &entry, Path &path) {
        const std::size_t outer = region.loop_depth - (entry.iteration ? 1 : 0);
        // After a loop, its iteration is the last one and not any.
        path.iterations.resize(std::min(path.iterations.size(), outer));
        path.lengths.resize(path.iterations.size());
        path.whole_loops = std::min(path.whole_loops, outer);
        if (!entry.iteration) {
            return;
        }
        const bool tested_first = summary_.loops[region.loop].tested_first;
        const Integer last = evaluator_.facts().range_of(*entry.iteration).high;
        const bool believed = entry.bounded && last < longest_believed_loop;
        findings_.traits.exact = findings_.traits.exact && believed;
        path.iterations.push_back(*entry.iteration);
        const Integer length = tested_first ? last : last + 1;
        path.lengths.push_back(believed ? static_cast<double>(length) : guessed_iterations);
        path.whole_loops += path.whole_loops == outer && tested_first && entry.bounded ? 1 : 0;
    }

    static double weight_of(const Path &path) {
        double weight = path.share;
        for (const double length : path.lengths) {
            weight *= length;
        }
        return weight;
    }

    void add_cost(const Region &region, const Path &path) {
        const double weight = weight_of(path);
        Traits &traits = findings_.traits;
        traits.flops += weight * region.counts.arithmetic;
        traits.bytes += weight * region.counts.bytes;
        traits.barriers += weight * region.counts.barriers;
        traits.atomics += weight * region.counts.atomics;
    }

    /// All accesses from the region down are checked.
    void give_up_on(RegionId top) {
        findings_.may_overflow = true;
        findings_.traits.exact = false;
        for (std::vector<RegionId> pending{top}; !pending.empty();) {
            const Region &region = summary_.regions[pending.back()];
            pending.pop_back();
            pending.insert(pending.end(), region.children.begin(), region.children.end());
            for (const std::uint32_t access : region.accesses) {
                const Evaluator::Scope scope(evaluator_);
                judge(access, evaluator_.arithmetic().unknown(64), nullptr);
            }
        }
    }

    /// `sure` is null unless the region surely runs.
    void visit_access(std::uint32_t index, const Path *sure) {
        const Access &access = summary_.accesses[index];
        const Affine offset =
            evaluator_.arithmetic().as_signed(evaluator_.value(access.offset), 64);
        const bool in_whole_loops = sure != nullptr && sure->whole_loops == sure->iterations.size();
        judge(index, offset,
              in_whole_loops && access.always && access.objects.size() == 1 ? sure : nullptr);
    }

    void judge(std::uint32_t index, const Affine &offset, const Path *sure) {
        const Access &access = summary_.accesses[index];
        bool safe = !access.objects.empty();
        Integer alignment = alignment_of(offset, access.alignment);
        for (const source::ObjectId object : access.objects) {
            if (object < arguments_.size()) {
                alignment = alignment_of(arguments_[object].start, alignment);
                safe = note_access(access, offset, object, sure) && safe;
                continue;
            }
            const source::Array &array = summary_.arrays[object - arguments_.size()];
            safe =
                safe && (access.kind == AccessKind::read || !array.constant) &&
                evaluator_.arithmetic().is_within(offset, {0, Integer{array.bytes} - access.size});
        }
        AccessMode &mode = findings_.accesses[index];
        mode.alignment =
            alignment < Integer{access.alignment} ? static_cast<std::uint8_t>(alignment) : 0;
        // An atomic can't be made from smaller accesses, so its alignment is checked.
        const bool may_be_misaligned = mode.alignment != 0 && access.kind >= AccessKind::update;
        mode.check =
            safe && !may_be_misaligned ? AccessMode::Check::none : AccessMode::Check::range;
    }

    /// Returns whether it stays in the view.
    bool note_access(const Access &access, const Affine &offset, source::ObjectId object,
                     const Path *sure) {
        const ViewShape &view = arguments_[object].view;
        ArgumentFindings &found = findings_.arguments[object];
        found.read = found.read || access.kind != AccessKind::write;
        found.written = found.written || access.kind != AccessKind::read;
        found.stored = found.stored || access.kind == AccessKind::write;
        found.shared_access = found.shared_access || access.objects.size() > 1;
        const bool folds = access.kind >= AccessKind::sum && access.size == view.element_size &&
                           alignment_of(offset, access.size) == access.size;
        found.reduction = folds && (!accessed_[object] || found.reduction == access.kind)
                              ? std::optional(access.kind)
                              : std::nullopt;
        accessed_[object] = true;
        for (unsigned dim = 0; dim < 3; ++dim) {
            Integer &stride = found.strides[dim];
            stride = stride != 0 ? stride : magnitude(offset.factor_of(Evaluator::group_id(dim)));
        }

        const auto reach = reach_of(offset, access.size, view, evaluator_);
        const auto places = sure != nullptr && (!reach || access.kind == AccessKind::write)
                                ? lattice_of(offset, evaluator_, sure->conditions, sure->iterations)
                                : std::nullopt;
        if (!reach) {
            const Integer end =
                view.rows == 0
                    ? 0
                    : ((Integer{view.rows - 1} * view.pitch) + view.cols) * view.element_size;
            found.unbounded = true;
            found.overruns = found.overruns ||
                             (places && (places->first < 0 || places->last() + access.size > end));
            return false;
        }
        found.reach = found.reach ? either(*found.reach, *reach) : *reach;
        if (places) {
            found.sure_writes.push_back({*places, access.size});
        }
        return true;
    }

    const source::Summary &summary_;
    std::span<const Argument> arguments_;
    std::vector<std::string_view> scalars_;
    Evaluator evaluator_;
    Findings findings_;
    std::vector<bool> accessed_; ///< by argument
};

} // namespace

Findings infer(const source::Summary &summary, const Slice &slice, bool uses_groups,
               std::span<const Argument> arguments) {
    return Walk(summary, slice, uses_groups, arguments).run();
}

} // namespace het::core::analysis
