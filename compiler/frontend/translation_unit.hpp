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

/// What of a source is needed.
enum class Scope : std::uint8_t {
    kernel, ///< the entry, which must be there, and what it uses
    whole,  ///< all of it, without any error; the entry may be in another unit
};

/// Calls `use` while the syntax tree exists. Throws ENOENT if the kernel isn't there, and ENOEXEC
/// if its declaration is wrong.
void parse(const Source &source, Scope scope, std::vector<Dependency> &dependencies,
           const std::function<void(TranslationUnit &)> &use);

/// Null unless it is a function or a variable at file scope, and this unit defines it.
clang::Decl *definition_of(clang::Decl &declaration);
/// Null unless it is a kernel's definition.
clang::FunctionDecl *as_kernel(clang::Decl &declaration);
/// Calls `see` for each name that a function's body or a variable's initialiser uses.
void each_reference(clang::Decl &definition, llvm::function_ref<void(clang::ValueDecl &)> see);
/// The kernel, and the definitions of all that it uses.
llvm::SetVector<clang::Decl *> reached_from(clang::FunctionDecl &kernel);

} // namespace het::compiler
