// SPDX-License-Identifier: MIT
#pragma once

#include "ir/primitives.hpp"

namespace het::compiler {

/// A kernel for one Variant and group size, as a function of one work-item. Its parameters are
/// three ids, three group ids, the hidden words, and then the kernel's own. The ids are local ones
/// if the kernel uses groups, and else global ones.
struct WorkItem {
    static constexpr unsigned first_id = 0, first_group_id = 3, first_word = 6;

    std::unique_ptr<llvm::Module> module;
    llvm::Function *function = nullptr;
    llvm::IntegerType *id_type = nullptr; ///< has 32 bits unless the variant is large
    unsigned first_param = 0;
};

/// Of the primitives, only barrier, fence, dot4, math, require and report are left in it.
WorkItem specialize(const Request &request, llvm::LLVMContext &context);

} // namespace het::compiler
