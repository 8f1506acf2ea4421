// SPDX-License-Identifier: MIT
// After linking and inlining, a kernel is one function that calls only LLVM's intrinsics and these.
#pragma once

#include "common.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace het::compiler {

/// That function. It has the kernel's parameters.
inline constexpr const char *kernel_function = "__het_work_item";

namespace primitive {
// These six take a constant dimension.
inline constexpr llvm::StringLiteral global_offset = "__het_global_offset";
inline constexpr llvm::StringLiteral global_id = "__het_global_id"; ///< without the offset
inline constexpr llvm::StringLiteral group_id = "__het_group_id";
inline constexpr llvm::StringLiteral local_id = "__het_local_id";
inline constexpr llvm::StringLiteral global_size = "__het_global_size";
inline constexpr llvm::StringLiteral local_size = "__het_local_size";
inline constexpr llvm::StringLiteral work_dim = "__het_work_dim";
inline constexpr llvm::StringLiteral barrier = "__het_barrier";
inline constexpr llvm::StringLiteral fence = "__het_fence";
/// The sum of the products of four signed bytes.
inline constexpr llvm::StringLiteral dot4 = "__het_dot4";
/// Followed by the name of a function of libdevice, without its own prefix.
inline constexpr llvm::StringLiteral math = "__het_math_";
/// Takes the words of a record for the Report.
inline constexpr llvm::StringLiteral print = "__het_print";
/// Takes a number and a limit of 32 bits, a violation and the Report. Unless the number is below
/// the limit, it stores the violation and the work-item goes no further.
inline constexpr llvm::StringLiteral require = "__het_require";
/// Takes a violation and the Report, and stores it there.
inline constexpr llvm::StringLiteral report = "__het_report";
} // namespace primitive

/// As Clang numbers them for NVPTX.
enum AddressSpace : std::uint8_t {
    private_space = 0,
    global_space = 1,
    local_space = 3,
    constant_space = 4
};

/// Empty unless `value` is a direct call.
inline llvm::StringRef callee_name(const llvm::Value &value) {
    const auto *const call = llvm::dyn_cast<llvm::CallInst>(&value);
    return call != nullptr ? call->getCalledOperand()->getName() : llvm::StringRef();
}

/// A list that stays valid while the function is changed.
template <class Kind> std::vector<Kind *> all_of_kind(llvm::Function &function) {
    std::vector<Kind *> found;
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
        if (auto *const each = llvm::dyn_cast<Kind>(&instruction)) {
            found.push_back(each);
        }
    }
    return found;
}

inline std::vector<llvm::CallInst *> calls_to(llvm::Function &function, llvm::StringRef name) {
    auto calls = all_of_kind<llvm::CallInst>(function);
    std::erase_if(calls, [&](llvm::CallInst *call) { return callee_name(*call) != name; });
    return calls;
}

inline unsigned dimension_of(const llvm::CallInst &call) {
    return llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue();
}

inline void replace_and_erase(llvm::Instruction &instruction, llvm::Value *replacement) {
    if (!instruction.use_empty()) {
        instruction.replaceAllUsesWith(replacement);
    }
    instruction.eraseFromParent();
}

} // namespace het::compiler
