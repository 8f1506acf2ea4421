// SPDX-License-Identifier: MIT
#include "ir/summarize.hpp"

#include "ir/accesses.hpp"
#include "ir/expressions.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)
using Region = core::source::Region;

/// About how many operations a function of the math library takes.
constexpr unsigned math_function_cost = 15;

AccessKind kind_of(const Instruction &access) {
    if (isa<LoadInst>(access)) {
        return AccessKind::read;
    }
    const auto *const update = dyn_cast<AtomicRMWInst>(&access);
    if (update == nullptr || !update->use_empty()) {
        return isa<StoreInst>(access) ? AccessKind::write : AccessKind::update;
    }
    switch (update->getOperation()) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub:
        return AccessKind::sum;
    case AtomicRMWInst::Min:
        return AccessKind::min;
    case AtomicRMWInst::Max:
        return AccessKind::max;
    case AtomicRMWInst::UMin:
        return AccessKind::unsigned_min;
    case AtomicRMWInst::UMax:
        return AccessKind::unsigned_max;
    default:
        return AccessKind::update;
    }
}

void count(Instruction &instruction, OperationCounts &counts) {
    const auto *const vector = dyn_cast<FixedVectorType>(instruction.getType());
    const unsigned lanes = vector != nullptr ? vector->getNumElements() : 1;
    if (MemoryAccess::is_one(instruction)) {
        const MemoryAccess access(instruction);
        const unsigned space = access.pointer()->getType()->getPointerAddressSpace();
        counts.bytes += space == global_space || space == constant_space ? access.size : 0;
        counts.atomics += instruction.isAtomic() && space == global_space ? 1 : 0;
    } else if (callee_name(instruction) == primitive::barrier) {
        ++counts.barriers;
    } else if (callee_name(instruction).starts_with(primitive::math)) {
        counts.arithmetic += math_function_cost;
    } else if (const auto *const call = dyn_cast<CallInst>(&instruction)) {
        const Intrinsic::ID id = call->getIntrinsicID();
        const unsigned each = id == Intrinsic::fma || id == Intrinsic::fmuladd ? 2 : 1;
        counts.arithmetic += id != Intrinsic::not_intrinsic ? each * lanes : 0;
    } else if (isa<BinaryOperator, UnaryOperator, CmpInst, SelectInst>(instruction)) {
        counts.arithmetic += lanes;
    }
}

class Summarizer {
public:
    explicit Summarizer(Function &kernel)
        : kernel_(kernel), dominators_(kernel), post_dominators_(kernel), loops_(dominators_),
          expressions_(summary_, kernel.getParent()->getDataLayout(),
                       [this](PHINode &phi, NodeId node) { phis_.emplace_back(&phi, node); }) {}

    Summary run() {
        for (const DomTreeNode *node : depth_first(dominators_.getRootNode())) {
            place(*node->getBlock(), node->getIDom() ? node->getIDom()->getBlock() : nullptr);
        }
        for (const llvm::Loop *loop : loops_.getLoopsInPreorder()) {
            describe_loop(*loop);
        }
        add_accesses();
        // Describing a phi can find more of them.
        // NOLINTNEXTLINE(modernize-loop-convert)
        for (std::size_t index = 0; index < phis_.size(); ++index) {
            describe_phi(*phis_[index].first, phis_[index].second);
        }
        return std::move(summary_);
    }

private:
    RegionId add_region(RegionId parent, BasicBlock *head) {
        const auto id = static_cast<RegionId>(summary_.regions.size());
        summary_.regions.push_back({.parent = parent});
        heads_.push_back(head);
        conditions_.push_back(nullptr);
        return id;
    }

    /// Gives the region what is known once control has gone from one block to the other.
    void set_condition(RegionId region, BasicBlock &from, const BasicBlock &to) {
        NodeId node = none;
        bool truth = true;
        if (auto *const branch = dyn_cast<BranchInst>(from.getTerminator());
            branch != nullptr && from.getUniqueSuccessor() == nullptr) {
            node = expressions_.of(conditions_[region] = branch->getCondition());
            truth = branch->getSuccessor(0) == &to;
        } else if (auto *const choice = dyn_cast<SwitchInst>(from.getTerminator())) {
            ConstantInt *const only = choice->findCaseDest(const_cast<BasicBlock *>(&to));
            node = only == nullptr || only->getBitWidth() > 64
                       ? expressions_.add(Operation::unknown, 1)
                       : expressions_.add(
                             Operation::eq, 1,
                             {expressions_.of(conditions_[region] = choice->getCondition()),
                              expressions_.of(only), none});
        }
        summary_.regions[region].condition = node;
        summary_.regions[region].truth = truth;
    }

    [[nodiscard]] bool always_runs_in(RegionId region, const BasicBlock &block) const {
        return post_dominators_.dominates(&block, heads_[region]);
    }

    /// Puts a block into its dominator's region, or into a new one below that.
    void place(BasicBlock &block, BasicBlock *dominator) {
        const RegionId parent = dominator != nullptr ? regions_[dominator] : none;
        const bool tested = dominator != nullptr && block.getUniquePredecessor() == dominator &&
                            dominator->getUniqueSuccessor() == nullptr;
        RegionId id = parent;
        if (dominator == nullptr || tested ||
            loops_.getLoopFor(&block) != loops_.getLoopFor(dominator)) {
            id = add_region(parent, &block);
            summary_.regions[id].loop_depth = loops_.getLoopDepth(&block);
        }
        if (id != parent && parent != none) {
            summary_.regions[parent].children.push_back(id);
            if (tested) {
                set_condition(id, *dominator, block);
            }
            const auto unless_always = tested && always_runs_in(parent, *dominator)
                                           ? Region::Reached::by_condition
                                           : Region::Reached::maybe;
            summary_.regions[id].reached =
                always_runs_in(parent, block) ? Region::Reached::always : unless_always;
        }
        regions_[&block] = id;
        for (Instruction &instruction : block) {
            count(instruction, summary_.regions[id].counts);
        }
    }

    /// A region without blocks, for what is known on one edge.
    RegionId edge_region(BasicBlock &from, const BasicBlock &to) {
        if (from.getUniqueSuccessor() != nullptr) {
            return regions_[&from];
        }
        const RegionId id = add_region(regions_[&from], nullptr);
        set_condition(id, from, to);
        return id;
    }

    void describe_loop(const llvm::Loop &loop) {
        BasicBlock &header = *loop.getHeader();
        const RegionId back_edge = loop.isLoopSimplifyForm()
                                       ? edge_region(*loop.getLoopLatch(), header)
                                       : regions_[&header];
        summary_.regions[regions_[&header]].loop = summary_.loops.size();
        summary_.loops.push_back(
            {back_edge, loop.getExitingBlock() == &header && loop.getLoopLatch() != &header, {}});
    }

    void add_accesses() {
        const AccessTable table(kernel_);
        for (ObjectId id = kernel_.arg_size(); id < table.objects().size(); ++id) {
            summary_.arrays.push_back(table.array(id));
        }
        for (const AccessTable::Entry &entry : table.entries()) {
            const BasicBlock &block = *entry.instruction->getParent();
            const RegionId region = regions_[&block];
            summary_.regions[region].accesses.push_back(summary_.accesses.size());
            summary_.accesses.push_back(
                {entry.objects,
                 entry.traced ? expressions_.of(entry.pointer())
                              : expressions_.add(Operation::unknown, 64),
                 static_cast<std::uint32_t>(entry.size),
                 static_cast<std::uint32_t>(
                     std::min<std::uint64_t>(entry.alignment.value(), widest_alignment)),
                 kind_of(*entry.instruction), always_runs_in(region, block)});
        }
    }

    void describe_phi(PHINode &phi, NodeId node) {
        BasicBlock &block = *phi.getParent();
        const llvm::Loop *const loop = loops_.getLoopFor(&block);
        if (loop != nullptr && loop->getHeader() == &block) {
            if (loop->isLoopSimplifyForm()) {
                const NodeId first =
                    expressions_.of(phi.getIncomingValueForBlock(loop->getLoopPreheader()));
                const NodeId next =
                    expressions_.of(phi.getIncomingValueForBlock(loop->getLoopLatch()));
                summary_.nodes[node].operation = Operation::recurrence;
                summary_.nodes[node].operands = {first, next, none};
                summary_.loops[summary_.regions[regions_[&block]].loop].recurrences.push_back(node);
            }
        } else if (reducible_) {
            describe_merge(phi, node);
        }
    }

    void describe_merge(PHINode &phi, NodeId node) {
        BasicBlock &block = *phi.getParent();
        Merge merge{regions_[dominators_[&block]->getIDom()->getBlock()], {}, {}};
        SmallVector<Value *> needed;
        for (unsigned index = 0; index < phi.getNumIncomingValues(); ++index) {
            const RegionId edge = edge_region(*phi.getIncomingBlock(index), block);
            merge.alternatives.push_back({edge, expressions_.of(phi.getIncomingValue(index))});
            needed.push_back(phi.getIncomingValue(index));
            for (RegionId each = edge; each != merge.region && needed.size() < max_inputs;
                 each = summary_.regions[each].parent) {
                needed.push_back(conditions_[each]);
            }
        }
        SmallPtrSet<Value *, 16> seen;
        while (!needed.empty() && seen.size() < max_inputs) {
            auto *const value = dyn_cast_or_null<Instruction>(needed.pop_back_val());
            if (value == nullptr || !seen.insert(value).second) {
                continue;
            }
            if (!dominators_.properlyDominates(value->getParent(), &block)) {
                append_range(needed, value->operand_values());
            } else if (expressions_.find(value) != none) {
                merge.inputs.push_back(expressions_.find(value));
            }
        }
        summary_.nodes[node].operation = Operation::merge;
        summary_.nodes[node].value = std::ssize(summary_.merges);
        summary_.merges.push_back(std::move(merge));
    }

    /// A merge's inputs only save time, so a long list is cut short.
    static constexpr std::size_t max_inputs = 256;

    Function &kernel_;
    Summary summary_;
    DominatorTree dominators_;
    PostDominatorTree post_dominators_;
    LoopInfo loops_;
    /// A cycle with two entries has phis whose values come from an earlier turn of it.
    bool reducible_ = is_reducible();
    Expressions expressions_;
    DenseMap<const BasicBlock *, RegionId> regions_;
    std::vector<BasicBlock *> heads_; ///< by region
    std::vector<Value *> conditions_; ///< by region
    std::vector<std::pair<PHINode *, NodeId>> phis_;

    [[nodiscard]] bool is_reducible() const {
        ReversePostOrderTraversal<const Function *> order(&kernel_);
        return !containsIrreducibleCFG<const BasicBlock *>(order, loops_);
    }
};

} // namespace

Summary summarize(Function &kernel) { return Summarizer(kernel).run(); }

} // namespace het::compiler
