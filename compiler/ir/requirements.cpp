// SPDX-License-Identifier: MIT
#include "ir/requirements.hpp"

#include "ir/passes.hpp"
#include "ir/primitives.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

enum Operand : std::uint8_t { number, limit, violation, report };

class Hoister {
public:
    explicit Hoister(Function &function)
        : library_(no_library_), assumptions_(function), dominators_(function), loops_(dominators_),
          evolution_(function, library_, assumptions_, dominators_, loops_),
          expander_(evolution_, function.getParent()->getDataLayout(), "") {}

    /// The limit is at most 2^31, so an index can't step over all the numbers that fail. Thus the
    /// new checks fail only if the loop's would have.
    void hoist(CallInst &call) {
        const llvm::Loop *const loop = loops_.getLoopFor(call.getParent());
        if (loop == nullptr || !is_counted(*loop) ||
            !dominators_.dominates(call.getParent(), loop->getLoopLatch()) ||
            !loop->isLoopInvariant(call.getArgOperand(limit)) ||
            !loop->isLoopInvariant(call.getArgOperand(report))) {
            return;
        }
        if (loop->hasLoopInvariantOperands(&call)) {
            call.moveBefore(loop->getLoopPreheader()->getTerminator());
            return;
        }
        const SCEVAddRecExpr *const index = recurrence_of(call.getArgOperand(number), *loop);
        if (index == nullptr) {
            return;
        }
        IRBuilder<> builder(loop->getLoopPreheader()->getTerminator());
        Type *const wide = builder.getInt64Ty();
        // An index that moves has left by iteration 2^32.
        const SCEV *const last = evolution_.getUMinExpr(
            evolution_.getNoopOrZeroExtend(evolution_.getBackedgeTakenCount(loop), wide),
            evolution_.getConstant(wide, UINT32_MAX));
        const SCEV *const end = evolution_.getAddExpr(
            evolution_.getZeroExtendExpr(index->getStart(), wide),
            evolution_.getMulExpr(last, evolution_.getSignExtendExpr(index->getOperand(1), wide)));
        Value *const at_first =
            value_in(evolution_.getZero(wide), call.getArgOperand(violation), *loop);
        Value *const at_last = value_in(last, call.getArgOperand(violation), *loop);
        if (at_first == nullptr || at_last == nullptr) {
            return;
        }
        const auto require = [&](Value *checked, Value *otherwise) {
            builder.CreateCall(call.getCalledFunction(), {checked, call.getArgOperand(limit),
                                                          otherwise, call.getArgOperand(report)});
        };
        require(before(*loop, index->getStart()), at_first);
        require(
            builder.CreateTrunc(builder.CreateBinaryIntrinsic(Intrinsic::umin, before(*loop, end),
                                                              builder.getInt64(UINT32_MAX)),
                                builder.getInt32Ty()),
            at_last);
        call.eraseFromParent();
    }

private:
    static constexpr unsigned max_depth = 12;

    /// Whether it runs whole iterations, whose number is known at its start.
    bool is_counted(const llvm::Loop &loop) {
        const SCEV *const last = evolution_.getBackedgeTakenCount(&loop);
        return loop.isLoopSimplifyForm() && loop.getExitingBlock() == loop.getLoopLatch() &&
               !isa<SCEVCouldNotCompute>(last) && last->getType()->getScalarSizeInBits() <= 64 &&
               is_known_before(loop, last);
    }

    [[nodiscard]] bool is_known_before(const llvm::Loop &loop, const SCEV *expression) const {
        return expander_.isSafeToExpandAt(expression, loop.getLoopPreheader()->getTerminator());
    }

    Value *before(const llvm::Loop &loop, const SCEV *expression) {
        return expander_.expandCodeFor(expression, expression->getType(),
                                       loop.getLoopPreheader()->getTerminator());
    }

    /// Null unless each iteration adds the same to the value.
    const SCEVAddRecExpr *recurrence_of(Value *value, const llvm::Loop &loop) {
        const auto *const found = evolution_.isSCEVable(value->getType())
                                      ? dyn_cast<SCEVAddRecExpr>(evolution_.getSCEV(value))
                                      : nullptr;
        return found != nullptr && found->getLoop() == &loop && found->isAffine() &&
                       is_known_before(loop, found->getStart()) &&
                       is_known_before(loop, found->getOperand(1))
                   ? found
                   : nullptr;
    }

    /// Computes before the loop what a value will be in an iteration, or returns null.
    Value *value_in(const SCEV *iteration, Value *value, const llvm::Loop &loop,
                    unsigned depth = 0) {
        if (loop.isLoopInvariant(value)) {
            return value;
        }
        if (const SCEVAddRecExpr *const known = recurrence_of(value, loop)) {
            return before(loop, known->evaluateAtIteration(iteration, evolution_));
        }
        auto &instruction = cast<Instruction>(*value);
        if (depth == max_depth || isa<PHINode, LoadInst>(instruction) ||
            !isSafeToSpeculativelyExecute(&instruction)) {
            return nullptr;
        }
        SmallVector<Value *> operands;
        for (Value *operand : instruction.operand_values()) {
            if (operands.emplace_back(value_in(iteration, operand, loop, depth + 1)) == nullptr) {
                return nullptr;
            }
        }
        Instruction *const copy =
            IRBuilder<>(loop.getLoopPreheader()->getTerminator()).Insert(instruction.clone());
        llvm::copy(operands, copy->op_begin());
        return copy;
    }

    TargetLibraryInfoImpl no_library_;
    TargetLibraryInfo library_;
    AssumptionCache assumptions_;
    DominatorTree dominators_;
    LoopInfo loops_;
    ScalarEvolution evolution_;
    SCEVExpander expander_;
};

} // namespace

void hoist_requirements(Function &function) {
    if (calls_to(function, primitive::require).empty() || is_huge(function)) {
        return;
    }
    run_passes(function, "loop-simplify,lcssa");
    {
        Hoister hoister(function);
        for (CallInst *call : calls_to(function, primitive::require)) {
            hoister.hoist(*call);
        }
    }
    run_passes(function, fmt::format("{},simplifycfg,adce", instcombine));
}

void lower_requirements(Function &function) {
    constexpr unsigned rarely = 1U << 20U;
    for (CallInst *call : calls_to(function, primitive::require)) {
        IRBuilder<> builder(call);
        Instruction *const end = SplitBlockAndInsertIfThen(
            builder.CreateICmpUGE(call->getArgOperand(number), call->getArgOperand(limit)), call,
            true, MDBuilder(call->getContext()).createBranchWeights(1, rarely));
        builder.SetInsertPoint(end);
        builder.CreateStore(call->getArgOperand(violation), call->getArgOperand(report),
                            /*isVolatile=*/true);
        replace_and_erase(
            *end, builder.CreateRetVoid()); // no barrier waits for work-items that have ended
        call->eraseFromParent();
    }
    for (CallInst *call : calls_to(function, primitive::report)) {
        replace_and_erase(
            *call, IRBuilder<>(call).CreateStore(call->getArgOperand(0), call->getArgOperand(1)));
    }
}

} // namespace het::compiler
