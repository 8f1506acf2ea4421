// SPDX-License-Identifier: MIT
#include "cpu/shapes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace het::compiler::cpu {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

constexpr Shape varying{Shape::varying};

/// What holds for a value that has one shape or the other.
Shape either(const Shape &a, const Shape &b) {
    if (a == b || a.kind == Shape::unvisited || b.kind == Shape::unvisited) {
        return a.kind == Shape::unvisited ? b : a;
    }
    if (a.kind == Shape::varying || b.kind == Shape::varying ||
        (a.stride != 0 && b.stride != 0 && a.stride != b.stride)) {
        return varying;
    }
    return {Shape::mostly_linear, a.stride != 0 ? a.stride : b.stride};
}

Shape at_best_mostly(Shape shape) {
    shape.kind = std::max(shape.kind, Shape::mostly_linear);
    return shape;
}

Shape with_stride(Shape::Kind kind, std::uint64_t stride) {
    const auto wrapped = static_cast<std::int32_t>(stride);
    return kind == Shape::varying ? varying : Shape{kind, wrapped};
}

} // namespace

Shapes::Shapes(Function &function)
    : dominators_(function), post_dominators_(function), loops_(dominators_) {
    shapes_[function.getArg(WorkItem::first_id)] = {Shape::linear, 1};
    const ReversePostOrderTraversal<Function *> order(&function);
    for (bool changed = true; std::exchange(changed, false);) {
        for (const BasicBlock *block : order) {
            for (const Instruction &instruction : *block) {
                const Shape now = either(of(&instruction), compute(instruction));
                changed |= std::exchange(shapes_[&instruction], now) != now;
            }
            if (!is_uniform(block->getTerminator())) {
                divergent_joins_.insert(join_of(*block));
            }
        }
    }
}

Shape Shapes::of(const Value *value) const {
    const auto found = shapes_.find(value);
    if (found != shapes_.end()) {
        return found->second;
    }
    return {isa<Instruction, UndefValue>(value) ? Shape::unvisited : Shape::uniform};
}

BasicBlock *Shapes::join_of(const BasicBlock &block) const {
    return post_dominators_.getNode(&block)->getIDom()->getBlock();
}

Shape Shapes::compute(const Instruction &instruction) const {
    if (const auto *const phi = dyn_cast<PHINode>(&instruction)) {
        return of_phi(*phi);
    }
    if (callee_name(instruction) == lane_primitive) {
        return {Shape::linear, 1};
    }
    if (isa<AtomicRMWInst>(instruction)) {
        return varying;
    }
    if (all_of(instruction.operand_values(),
               [this](const Value *each) { return is_uniform(each); })) {
        return {Shape::uniform};
    }
    if (!instruction.getType()->isIntegerTy()) {
        return varying;
    }
    const Shape first = of(instruction.getOperand(0));
    Shape shape = varying;
    if (const auto *const operation = dyn_cast<BinaryOperator>(&instruction)) {
        shape = of_arithmetic(*operation);
    } else if (isa<ZExtInst, SExtInst, TruncInst, FreezeInst>(instruction)) {
        shape = first;
    } else if (const auto *const select = dyn_cast<SelectInst>(&instruction)) {
        shape = either(of(select->getTrueValue()), of(select->getFalseValue()));
        shape = is_uniform(select->getCondition()) ? shape : at_best_mostly(shape);
    } else if (isa<MinMaxIntrinsic>(instruction)) {
        shape = at_best_mostly(either(first, of(instruction.getOperand(1))));
    }
    return instruction.getType()->getIntegerBitWidth() < 32 ? at_best_mostly(shape) : shape;
}

Shape Shapes::of_phi(const PHINode &phi) const {
    Shape shape;
    for (const Value *incoming : phi.incoming_values()) {
        shape = either(shape, of(incoming));
    }
    // If lanes come by several paths but only one brings a value, no lane needs to choose. At a
    // loop's exit, which has one path, they come from different iterations.
    const auto defined =
        count_if(phi.incoming_values(), [](const Value *each) { return !isa<UndefValue>(each); });
    const bool chosen_by_lane = divergent_joins_.contains(phi.getParent()) &&
                                (defined > 1 || phi.getNumIncomingValues() == 1);
    return chosen_by_lane ? at_best_mostly(shape) : shape;
}

Shape Shapes::of_arithmetic(const BinaryOperator &operation) const {
    const Shape left = of(operation.getOperand(0));
    const Shape right = of(operation.getOperand(1));
    const Shape::Kind kind = std::max(left.kind, right.kind);
    const auto *const constant = dyn_cast<ConstantInt>(operation.getOperand(1));
    const std::uint64_t number = constant != nullptr ? constant->getLimitedValue() : 0;
    const std::uint64_t stride = left.stride;
    switch (operation.getOpcode()) {
    case Instruction::Or:
        if (!haveNoCommonBitsSet(operation.getOperand(0), operation.getOperand(1),
                                 operation.getModule()->getDataLayout())) {
            break;
        }
        [[fallthrough]];
    case Instruction::Add:
        return with_stride(kind, stride + right.stride);
    case Instruction::Sub:
        return with_stride(kind, stride - right.stride);
    case Instruction::Mul:
        if (constant != nullptr) {
            return with_stride(kind, stride * number);
        }
        break;
    case Instruction::Shl:
        if (constant != nullptr && number < 32) {
            return with_stride(kind, stride << number);
        }
        break;
    case Instruction::And:
    case Instruction::URem:
    case Instruction::SRem:
        return right.kind == Shape::uniform ? at_best_mostly(left) : varying;
    case Instruction::UDiv:
    case Instruction::SDiv:
    case Instruction::LShr:
    case Instruction::AShr:
        // Such as a row's number, which most chunks have only one of.
        return right.kind == Shape::uniform ? at_best_mostly(with_stride(kind, 0)) : varying;
    default:
        break;
    }
    return kind == Shape::varying || left.stride != 0 || right.stride != 0
               ? varying
               : Shape{Shape::mostly_linear};
}

} // namespace het::compiler::cpu
