// SPDX-License-Identifier: MIT
#include "ir/wrapper.hpp"

#include "ir/accesses.hpp"
#include "ir/passes.hpp"

#include <llvm/IR/IRBuilder.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

/// Refuses what would let a kernel get past the analysis.
void refuse_foreign_code(Function &function) {
    constexpr std::array harmless{Intrinsic::memcpy, Intrinsic::memmove, Intrinsic::memset,
                                  Intrinsic::assume};
    const bool has_effects = function.isIntrinsic() && !function.doesNotAccessMemory() &&
                             !is_contained(harmless, function.getIntrinsicID());
    if (function.isDeclaration() && !function.use_empty() &&
        (function.getName().starts_with("__het_") || function.isTargetIntrinsic() || has_effects)) {
        throw KernelError(fmt::format("'{}' is no function of OpenCL C", function.getName().str()));
    }
    for (const CallInst *call : all_of_kind<CallInst>(function)) {
        if (call->isInlineAsm()) {
            throw KernelError("inline assembly is not supported");
        }
    }
}

void keep_only_what_is_reached(Function &kernel) {
    Module &module = *kernel.getParent();
    while (!module.named_metadata_empty()) {
        module.eraseNamedMetadata(&*module.named_metadata_begin());
    }
    for (GlobalValue &value : module.global_values()) {
        if (!value.isDeclaration() && &value != &kernel) {
            value.setLinkage(GlobalValue::InternalLinkage);
        }
    }
    run_passes(module, "globaldce");
}

void set_apart_from_libraries(Module &module) {
    for (Function &function : module) {
        refuse_foreign_code(function);
        if (!function.isDeclaration()) {
            function.setName(function.getName() + ".user");
            function.setLinkage(GlobalValue::InternalLinkage);
        }
    }
    for (GlobalVariable &variable : module.globals()) {
        if (variable.isDeclaration()) {
            throw KernelError(fmt::format("'{}' is not defined", variable.getName().str()));
        }
        mark_as_users(variable);
    }
}

void copy_attributes(Argument &original, Argument &argument) {
    argument.addAttrs(
        AttrBuilder(argument.getContext(),
                    original.getParent()->getAttributes().getParamAttrs(original.getArgNo()))
            .removeAttribute(Attribute::NoUndef));
    if (!argument.hasByValAttr()) {
        argument.removeAttr(Attribute::Alignment);
    }
    original.removeAttr(Attribute::Alignment);
}

} // namespace

Function &wrap_kernel(Module &module, const DeclaredKernel &declared, bool of_program) {
    Function *const kernel = module.getFunction(declared.name);
    if (kernel == nullptr || kernel->hasAvailableExternallyLinkage()) {
        throw KernelError("a kernel can't be overloadable or inline");
    }
    keep_only_what_is_reached(*kernel);
    set_apart_from_libraries(module);

    IRBuilder<> builder(module.getContext());
    const bool packs = of_program && declared.packs_scalars();
    const auto is_packed = [&](const Argument &param) {
        return packs && declared.params.at(param.getArgNo()).kind == HET_ARG_SCALAR;
    };
    std::vector<Type *> types;
    for (const Argument &param : kernel->args()) {
        if (!is_packed(param)) {
            types.push_back(param.getType());
        }
    }
    if (packs) {
        types.push_back(builder.getPtrTy());
    }
    if (of_program) {
        types.push_back(FixedVectorType::get(builder.getInt64Ty(), GlobalOffset().size()));
    }
    Function &wrapper = *Function::Create(FunctionType::get(builder.getVoidTy(), types, false),
                                          GlobalValue::ExternalLinkage, kernel_function, module);
    Argument *const scalars = packs ? wrapper.getArg(types.size() - 2) : nullptr;
    if (packs) {
        scalars->addAttrs(
            AttrBuilder(module.getContext())
                .addByValAttr(ArrayType::get(builder.getInt8Ty(), declared.scalar_bytes))
                .addAlignmentAttr(declared.scalar_alignment));
    }

    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", &wrapper));
    std::vector<Value *> arguments;
    Argument *next = wrapper.arg_begin();
    for (Argument &param : kernel->args()) {
        if (!is_packed(param)) {
            copy_attributes(param, *next);
            arguments.push_back(next++);
            continue;
        }
        Value *const field = builder.CreateConstGEP1_32(builder.getInt8Ty(), scalars,
                                                        declared.params[param.getArgNo()].offset);
        arguments.push_back(param.hasByValAttr() ? field
                                                 : builder.CreateLoad(param.getType(), field));
    }
    builder.CreateCall(kernel, arguments)->setAttributes(kernel->getAttributes());
    builder.CreateRetVoid();
    return wrapper;
}

void lower_global_offset(Function &wrapper, bool of_program) {
    for (CallInst *call : calls_to(wrapper, primitive::global_offset)) {
        IRBuilder<> builder(call);
        replace_and_erase(*call, of_program ? builder.CreateExtractElement(
                                                  std::prev(wrapper.arg_end()), dimension_of(*call))
                                            : builder.getInt64(0));
    }
}

} // namespace het::compiler
