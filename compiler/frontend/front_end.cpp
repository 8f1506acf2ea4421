// SPDX-License-Identifier: MIT
#include "frontend/front_end.hpp"

#include "frontend/translation_unit.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/CodeGen/ModuleBuilder.h>

namespace het::compiler {
namespace {

core::Type number_type(clang::QualType type, const clang::ASTContext &ast) {
    // A half is opaque, so that programs may keep it as f16 or as its bits.
    if (!type->isBuiltinType() || type->isVoidType() || type->isBooleanType() ||
        type->isHalfType()) {
        return HET_OPAQUE;
    }
    const char integer = type->isSignedIntegerType() ? 'i' : 'u';
    const char family = type->isFloatingType() ? 'f' : integer;
    const std::string name = fmt::format("{}{}", family, ast.getTypeSize(type));
    const auto *const known = std::ranges::find(core::types, name, &core::TypeInfo::name);
    return known != core::types.end() ? static_cast<core::Type>(known - core::types.begin())
                                      : HET_OPAQUE;
}

core::Param param_of(const clang::ParmVarDecl &declaration, const clang::ASTContext &ast) {
    core::Param param{.name = declaration.getNameAsString()};
    const clang::QualType type = declaration.getType();
    if (type->isOpenCLSpecificType()) {
        throw Error(ENOEXEC,
                    "line {}: parameter '{}' is an image or a sampler, and those aren't supported: "
                    "pass a buffer",
                    ast.getSourceManager().getPresumedLineNumber(declaration.getLocation()),
                    param.name);
    }
    if (!type->isPointerType()) {
        param.type = number_type(type, ast);
        param.size = ast.getTypeSizeInChars(type).getQuantity();
        if (const auto *const vector = type->getAs<clang::VectorType>()) {
            param.lane_type = number_type(vector->getElementType(), ast);
            param.lanes = param.lane_type != HET_OPAQUE ? vector->getNumElements() : 0;
        }
        return param;
    }
    const clang::QualType pointee = type->getPointeeType();
    const auto *const vector = pointee->getAs<clang::VectorType>();
    const clang::LangAS space = pointee.getAddressSpace();
    param.kind = space == clang::LangAS::opencl_local ? HET_ARG_LOCAL : HET_ARG_BUFFER;
    param.type = number_type(vector != nullptr ? vector->getElementType() : pointee, ast);
    param.use = pointee.isConstQualified() || space == clang::LangAS::opencl_constant ? HET_READ
                                                                                      : HET_UPDATE;
    param.points_to_vectors = vector != nullptr;
    if (!pointee->isIncompleteType()) {
        param.alignment = ast.getTypeAlignInChars(pointee).getQuantity();
    }
    return param;
}

Signature signature_of(const clang::FunctionDecl &kernel) {
    if (kernel.getNumParams() > HET_MAX_ARGS) {
        throw Error(ENOEXEC, "kernel '{}' has {} parameters; the limit is {}",
                    kernel.getNameAsString(), kernel.getNumParams(), HET_MAX_ARGS);
    }
    Signature signature;
    for (const clang::ParmVarDecl *declaration : kernel.parameters()) {
        signature.params.push_back(param_of(*declaration, kernel.getASTContext()));
    }
    if (const auto *const group = kernel.getAttr<clang::ReqdWorkGroupSizeAttr>()) {
        signature.required_group = {group->getXDim(), group->getYDim(), group->getZDim()};
    }
    return signature;
}

std::unique_ptr<llvm::Module> generate_ir(TranslationUnit &unit, llvm::LLVMContext &context) {
    clang::CompilerInstance &clang = unit.clang;
    clang.getDiagnostics().Reset(/*soft=*/true); // the errors so far are in code that isn't used
    const std::unique_ptr<clang::CodeGenerator> generator(clang::CreateLLVMCodeGen(
        clang.getDiagnostics(), "kernel", &clang.getVirtualFileSystem(),
        clang.getHeaderSearchOpts(), clang.getPreprocessorOpts(), clang.getCodeGenOpts(), context));
    generator->Initialize(clang.getASTContext());
    for (clang::Decl *declaration : unit.used) {
        generator->HandleTopLevelDecl(clang::DeclGroupRef(declaration));
    }
    generator->HandleTranslationUnit(clang.getASTContext());
    std::unique_ptr<llvm::Module> module(generator->ReleaseModule());
    if (!module) {
        throw KernelError("Clang can't generate code for one of its statements");
    }
    return module;
}

} // namespace

std::unique_ptr<llvm::Module> run_front_end(const Source &source, llvm::LLVMContext &context,
                                            Analysis &analysis) {
    std::unique_ptr<llvm::Module> module;
    parse(source, analysis.dependencies, [&](TranslationUnit &unit) {
        analysis.signature = signature_of(*unit.kernel);
        if (!unit.errors.empty()) {
            throw KernelError(unit.errors);
        }
        module = generate_ir(unit, context);
    });
    analysis.preprocessed = preprocess(source, analysis.dependencies);
    return module;
}

} // namespace het::compiler
