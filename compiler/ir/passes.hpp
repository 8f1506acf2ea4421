// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace het::compiler {

/// The name of that pass. From LLVM 18, the plain name makes it abort if it leaves work undone.
inline constexpr const char *instcombine =
    LLVM_VERSION_MAJOR >= 18 ? "instcombine<no-verify-fixpoint>" : "instcombine";

/// Runs a pipeline, in the notation of LLVM's `opt -passes`. Without a `machine`,
/// it makes no assumption about the target.
void run_passes(llvm::Module &module, llvm::StringRef pipeline,
                llvm::TargetMachine *machine = nullptr);
void run_passes(llvm::Function &function, llvm::StringRef pipeline,
                llvm::TargetMachine *machine = nullptr);

/// Whether a function has so many branches that it is left unoptimised: the time that LLVM's
/// optimisations take grows with the square of their number.
bool is_huge(const llvm::Function &function);

/// LLVM's usual simplifications at -O2, without those that vectorise or that unroll in part.
void simplify(llvm::Function &function, llvm::TargetMachine &machine);

/// Replaces operations on vectors, loads and stores too, with one for each element.
void scalarize(llvm::Function &function);

/// The target must have been initialised. It becomes that of `module` too.
std::unique_ptr<llvm::TargetMachine> set_target(llvm::Module &module, const std::string &triple,
                                                const std::string &cpu,
                                                const std::string &features);

enum class Output : std::uint8_t { assembly, object };
std::string emit(llvm::Module &module, llvm::TargetMachine &machine, Output output);

/// Inlines every call to a function that has a body. Throws KernelError for a recursion, or if the
/// function grows past a limit.
void inline_all_calls(llvm::Function &function);

/// Copies what `module` uses from the bitcode file of that name beside het-compile.
void link_library(llvm::Module &module, const std::string &name);

} // namespace het::compiler
