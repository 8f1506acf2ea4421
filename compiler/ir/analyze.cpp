// SPDX-License-Identifier: MIT
#include "ir/analyze.hpp"

#include "ir/normalize.hpp"
#include "ir/summarize.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>

namespace het::compiler {
namespace {

void complete_signature(llvm::Function &kernel, const Summary &summary, Signature &signature) {
    signature.uses_groups = signature.required_group[0] != 0 ||
                            llvm::any_of(kernel.getParent()->globals(), [](const auto &each) {
                                return each.getAddressSpace() == local_space;
                            });
    for (const llvm::Instruction &instruction : llvm::instructions(kernel)) {
        const llvm::StringRef name = callee_name(instruction);
        const bool id_of_group = name == primitive::group_id || name == primitive::local_id;
        signature.uses_groups |=
            id_of_group || name == primitive::local_size || name == primitive::barrier;
        if (id_of_group || name == primitive::global_id) {
            signature.uses_dimension.at(dimension_of(llvm::cast<llvm::CallInst>(instruction))) =
                true;
        }
        signature.float64 |= instruction.getType()->getScalarType()->isDoubleTy();
    }
    for (ObjectId index = 0; index < signature.params.size(); ++index) {
        core::Param &param = signature.params[index];
        signature.uses_groups |= param.kind == HET_ARG_LOCAL;
        signature.float64 |= param.type == HET_F64;
        // A pointer that can't be traced isn't taken for a constant one. Checks then see to that.
        param.never_written = param.kind == HET_ARG_BUFFER &&
                              llvm::none_of(summary.accesses, [&](const Access &each) {
                                  return each.kind != AccessKind::read &&
                                         llvm::is_contained(each.objects, index) &&
                                         (each.objects.size() == 1 || param.use != HET_READ);
                              });
        if (param.kind == HET_ARG_BUFFER && !param.never_written) {
            param.use = HET_UPDATE;
        }
    }
}

} // namespace

void analyze_module(llvm::Module &module, const DeclaredKernel &declared, Analysis &analysis) {
    llvm::Function &kernel =
        normalize(module, declared, analysis.signature.of_program, analysis.formats);
    analysis.summary = summarize(kernel);
    complete_signature(kernel, analysis.summary, analysis.signature);
    llvm::raw_string_ostream stream(analysis.bitcode);
    llvm::WriteBitcodeToFile(module, stream);
}

} // namespace het::compiler
