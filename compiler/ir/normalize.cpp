// SPDX-License-Identifier: MIT
#include "ir/normalize.hpp"

#include "ir/accesses.hpp"
#include "ir/passes.hpp"
#include "ir/printf.hpp"
#include "ir/wrapper.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

bool is_missing(const Function &function) {
    return function.isDeclaration() && !function.use_empty() && !function.isIntrinsic() &&
           function.getName() != "printf" && !function.getName().starts_with("__het_");
}

/// Each library may use those after it. Most kernels need only one, and libclc takes longest to
/// open.
void link_builtins(Module &module) {
    const auto lacks = [&](StringRef part) {
        return any_of(module, [&](const Function &function) {
            return is_missing(function) && function.getName().contains(part);
        });
    };
    if (lacks("Dh") || lacks("half") || lacks("nan")) {
        link_library(module, "half.bc");
    }
    if (lacks("convert_")) {
        link_library(module, "conversions.bc");
    }
    for (const char *library : {"builtins.bc", "libclc.bc"}) {
        if (lacks("")) {
            link_library(module, library);
        }
    }
    for (Function &function : module) {
        if (is_missing(function)) {
            throw KernelError(
                fmt::format("the function {} is not defined", demangle(function.getName().str())));
        }
        // `restrict` says nothing about other work-items, which LLVM would take it to.
        for (Argument &argument : function.args()) {
            if (function.getName() != kernel_function) {
                argument.removeAttr(Attribute::NoAlias);
            }
        }
        if (!function.isDeclaration() && function.getName() != kernel_function) {
            function.setLinkage(GlobalValue::InternalLinkage);
        }
    }
    for (GlobalVariable &variable : module.globals()) {
        variable.setLinkage(GlobalValue::InternalLinkage);
    }
}

/// OpenCL leaves the result of a division by zero, and of one that overflows, open. Here it is that
/// of a division by one, on every device.
void make_division_safe(BinaryOperator &division) {
    IRBuilder<> builder(&division);
    Value *const divisor = division.getOperand(1);
    Type *const type = division.getType();
    Value *traps = builder.CreateIsNull(divisor);
    if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
        Constant *const least =
            ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
        traps = builder.CreateOr(
            traps, builder.CreateAnd(builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type)),
                                     builder.CreateICmpEQ(division.getOperand(0), least)));
    }
    division.setOperand(1, builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
}

/// A poison value would let the optimiser remove the tests that the analysis relies on.
void avoid_poison(Function &function) {
    for (Instruction *instruction : all_of_kind<Instruction>(function)) {
        instruction->setMetadata(LLVMContext::MD_tbaa, nullptr);
        if (isa<FPMathOperator>(instruction)) {
            instruction->setHasNoNaNs(false);
            instruction->setHasNoInfs(false);
        } else if (instruction->isIntDivRem()) {
            make_division_safe(cast<BinaryOperator>(*instruction));
        } else if (isa<FPToSIInst, FPToUIInst>(instruction)) {
            auto *const frozen = new FreezeInst(instruction, "", instruction->getNextNode());
            instruction->replaceUsesWithIf(frozen,
                                           [&](Use &use) { return use.getUser() != frozen; });
        } else if (isa<AssumeInst, NoAliasScopeDeclInst>(instruction) ||
                   instruction->isLifetimeStartOrEnd()) {
            instruction->eraseFromParent();
        }
    }
}

/// Makes variables that the source reads before it sets them zero.
void define_undefined(Function &function) {
    for (Instruction &instruction : instructions(function)) {
        for (Use &operand : instruction.operands()) {
            if (isa<UndefValue>(operand) && !operand->getType()->isVectorTy()) {
                operand = Constant::getNullValue(operand->getType());
            }
        }
    }
}

/// Replaces a copy or a fill with a loop of loads and stores.
void expand(MemIntrinsic &call) {
    auto *const copy = dyn_cast<MemTransferInst>(&call);
    const auto *const length = dyn_cast<ConstantInt>(call.getLength());
    Align unit = std::min(call.getDestAlign().valueOrOne(), Align(8));
    unit = std::min(unit, copy != nullptr ? copy->getSourceAlign().valueOrOne() : unit);
    unit = commonAlignment(unit, length != nullptr ? length->getZExtValue() : 1);

    BasicBlock *const before = call.getParent();
    BasicBlock *const after = before->splitBasicBlock(&call);
    BasicBlock *const head = BasicBlock::Create(call.getContext(), "", before->getParent(), after);
    BasicBlock *const body = BasicBlock::Create(call.getContext(), "", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, head);
    IRBuilder<> builder(head);
    PHINode *const offset = builder.CreatePHI(builder.getInt64Ty(), 2);
    builder.CreateCondBr(
        builder.CreateICmpULT(offset, builder.CreateZExt(call.getLength(), offset->getType())),
        body, after);
    builder.SetInsertPoint(body);
    const auto at = [&](Value *base) {
        return builder.CreateGEP(builder.getInt8Ty(), base, offset);
    };
    IntegerType *const type = builder.getIntNTy(8 * unit.value());
    Value *const value =
        copy != nullptr
            ? builder.CreateAlignedLoad(type, at(copy->getRawSource()), unit)
            : builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(call).getValue(), type),
                                builder.getInt(APInt::getSplat(type->getBitWidth(), APInt(8, 1))));
    builder.CreateAlignedStore(value, at(call.getRawDest()), unit);
    offset->addIncoming(builder.getInt64(0), before);
    offset->addIncoming(builder.CreateAdd(offset, builder.getInt64(unit.value())), body);
    builder.CreateBr(head);
    call.eraseFromParent();
}

} // namespace

Function &normalize(Module &module, const DeclaredKernel &declared, bool of_program,
                    std::vector<Format> &formats) {
    Function &function = wrap_kernel(module, declared, of_program);
    link_builtins(module);
    for (Function &each : module) {
        avoid_poison(each);
    }
    inline_all_calls(function);
    lower_global_offset(function, of_program);
    function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
    function.addFnAttr(Attribute::NoUnwind);
    function.addFnAttr(Attribute::Convergent);
    function.addFnAttr(Attribute::NullPointerIsValid);
    for (UnreachableInst *end : all_of_kind<UnreachableInst>(function)) {
        replace_and_erase(*end, ReturnInst::Create(module.getContext(), nullptr, end));
    }
    run_passes(module, "globaldce,function(sroa)");
    define_undefined(function);
    run_passes(module, "early-cse,simplifycfg,sroa,instsimplify,adce");
    define_undefined(function);
    formats = lower_printf(function);
    for (MemIntrinsic *call : all_of_kind<MemIntrinsic>(function)) {
        expand(*call);
    }
    run_passes(module, "function(early-cse,mldst-motion,simplifycfg,loop-simplify,dce),globaldce");
    align_arrays(function);
    return function;
}

} // namespace het::compiler
