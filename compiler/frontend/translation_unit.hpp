// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <llvm/ADT/SetVector.h>

#include <functional>

namespace het::compiler {

/// A parsed source, and what one of its kernels needs of it.
struct TranslationUnit {
    clang::CompilerInstance &clang;
    clang::FunctionDecl *kernel = nullptr;
    /// The definitions of the kernel and of the functions and variables that it uses.
    llvm::SetVector<clang::Decl *> used;
    /// The compiler's log of errors, without those in functions and variables that aren't used.
    std::string errors;
};

/// Calls `use` while the syntax tree exists. Throws ENOENT if the source has no such kernel, and
/// ENOEXEC if its declaration is wrong.
void parse(const Source &source, std::vector<Dependency> &dependencies,
           const std::function<void(TranslationUnit &)> &use);

/// The source with its includes and macros expanded, but for the macros that each OpenCL compiler
/// defines in its own way.
std::string preprocess(const Source &source, std::vector<Dependency> &dependencies);

} // namespace het::compiler
