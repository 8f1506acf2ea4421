// SPDX-License-Identifier: MIT
#include "frontend/outline.hpp"

#include "base/text.hpp"
#include "frontend/preprocess.hpp"
#include "frontend/translation_unit.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>

#include <map>
#include <set>

namespace het::compiler {
namespace {

/// As clGetKernelArgInfo() has it: "uint" for `unsigned int`, and no qualifiers.
std::string type_name_of(clang::QualType type, const clang::ASTContext &ast) {
    const std::string spelled = type.getUnqualifiedType().getAsString(ast.getPrintingPolicy());
    llvm::StringRef name = spelled;
    if (name.consume_front("unsigned ")) {
        return 'u' + name.str();
    }
    name.consume_front("signed ");
    return name.str();
}

DeclaredParam describe_param(const clang::ParmVarDecl &declaration, const clang::ASTContext &ast) {
    const clang::QualType type = declaration.getType();
    if (!type->isPointerType()) {
        return {.name = declaration.getNameAsString(),
                .type_name = type_name_of(type, ast),
                .size = static_cast<std::uint32_t>(ast.getTypeSizeInChars(type).getQuantity())};
    }
    const clang::QualType pointee = type->getPointeeType();
    const bool constant = pointee.getAddressSpace() == clang::LangAS::opencl_constant;
    return {.name = declaration.getNameAsString(),
            .type_name = type_name_of(pointee, ast) + '*',
            .kind = pointee.getAddressSpace() == clang::LangAS::opencl_local ? HET_ARG_LOCAL
                                                                             : HET_ARG_BUFFER,
            .qualifiers = (constant ? HET_QUALIFIER_CONSTANT : 0) |
                          (pointee.isConstQualified() ? HET_QUALIFIER_CONST : 0) |
                          (pointee.isVolatileQualified() ? HET_QUALIFIER_VOLATILE : 0) |
                          (type.isRestrictQualified() ? HET_QUALIFIER_RESTRICT : 0)};
}

std::string attributes_of(const clang::FunctionDecl &kernel) {
    std::string text;
    const auto add_sizes = [&](const auto *attribute) {
        if (attribute != nullptr) {
            core::append_item(text,
                              fmt::format("{}({},{},{})", attribute->getSpelling(),
                                          attribute->getXDim(), attribute->getYDim(),
                                          attribute->getZDim()),
                              " ");
        }
    };
    add_sizes(kernel.getAttr<clang::ReqdWorkGroupSizeAttr>());
    add_sizes(kernel.getAttr<clang::WorkGroupSizeHintAttr>());
    if (const auto *const hint = kernel.getAttr<clang::VecTypeHintAttr>()) {
        const std::string type = type_name_of(hint->getTypeHint(), kernel.getASTContext());
        core::append_item(text, fmt::format("vec_type_hint({})", type), " ");
    }
    return text;
}

std::uint64_t local_bytes_of(clang::FunctionDecl &kernel) {
    llvm::SetVector<clang::ValueDecl *> variables;
    for (clang::Decl *definition : reached_from(kernel)) {
        each_reference(*definition, [&](clang::ValueDecl &used) {
            if (used.getType().getAddressSpace() == clang::LangAS::opencl_local) {
                variables.insert(&used);
            }
        });
    }
    std::uint64_t bytes = 0;
    for (const clang::ValueDecl *variable : variables) {
        bytes += kernel.getASTContext().getTypeSizeInChars(variable->getType()).getQuantity();
    }
    return bytes;
}

/// The names that units share.
class Symbols {
public:
    void add(clang::NamedDecl &definition) {
        auto *const function = llvm::dyn_cast<clang::FunctionDecl>(&definition);
        const bool shared =
            definition.isExternallyVisible() && (function == nullptr || !function->isInlined() ||
                                                 function->isInlineDefinitionExternallyVisible());
        if (shared && !defined_.insert(name_of(definition)).second) {
            twice_.insert(name_of(definition));
        }
        each_reference(definition, [this](clang::ValueDecl &used) {
            prints = prints || used.getName() == "printf";
            if (is_external(used) && definition_of(used) == nullptr) {
                wanted_.insert(name_of(used));
            }
        });
    }

    [[nodiscard]] std::string errors() const {
        std::string text;
        for (const std::string &name : twice_) {
            core::append_item(text, fmt::format("'{}' is defined more than once", name), "\n");
        }
        for (const std::string &name : wanted_) {
            if (!defined_.contains(name)) {
                core::append_item(text, fmt::format("'{}' is used but not defined", name), "\n");
            }
        }
        return text;
    }

    bool prints = false;

private:
    static std::string name_of(const clang::NamedDecl &declaration) {
        const auto *const function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
        return declaration.getNameAsString() +
               (function != nullptr && function->hasAttr<clang::OverloadableAttr>()
                    ? ' ' + function->getType().getCanonicalType().getAsString()
                    : "");
    }

    /// Built-in functions are overloadable or implicit, but for printf.
    static bool is_external(const clang::ValueDecl &used) {
        const auto *const variable = llvm::dyn_cast<clang::VarDecl>(&used);
        return variable != nullptr
                   ? variable->isFileVarDecl()
                   : llvm::isa<clang::FunctionDecl>(used) && !used.isImplicit() &&
                         !used.hasAttr<clang::OverloadableAttr>() && used.getName() != "printf";
    }

    std::set<std::string> defined_, twice_, wanted_;
};

} // namespace

DeclaredKernel describe_kernel(clang::FunctionDecl &kernel) {
    const clang::ASTContext &ast = kernel.getASTContext();
    DeclaredKernel described{.name = kernel.getNameAsString(),
                             .attributes = attributes_of(kernel),
                             .local_bytes = local_bytes_of(kernel)};
    if (const auto *const group = kernel.getAttr<clang::ReqdWorkGroupSizeAttr>()) {
        described.required_group = {group->getXDim(), group->getYDim(), group->getZDim()};
    }
    // With the most aligned scalars first, their struct has no padding.
    std::multimap<std::uint32_t, std::size_t, std::greater<>> by_alignment;
    for (const clang::ParmVarDecl *param : kernel.parameters()) {
        if (described.params.emplace_back(describe_param(*param, ast)).kind == HET_ARG_SCALAR) {
            by_alignment.emplace(ast.getTypeAlignInChars(param->getType()).getQuantity(),
                                 described.params.size() - 1);
        }
    }
    for (const auto &[alignment, index] : by_alignment) {
        described.scalar_alignment = std::max(described.scalar_alignment, alignment);
        described.params[index].offset = described.scalar_bytes;
        described.scalar_bytes += described.params[index].size;
    }
    return described;
}

OutlineReply outline_program(const Source &source) {
    OutlineReply reply;
    ProgramOutline &outline = reply.outline;
    Symbols symbols;
    for (const Source &each : units_of(source)) {
        parse(each, Scope::whole, reply.dependencies, [&](TranslationUnit &unit) {
            for (clang::Decl *definition : unit.used) {
                symbols.add(llvm::cast<clang::NamedDecl>(*definition));
                if (clang::FunctionDecl *const kernel = as_kernel(*definition)) {
                    outline.kernels.push_back(describe_kernel(*kernel));
                }
            }
        });
    }
    outline.text =
        is_program_text(source.text) ? source.text : to_program_text(source, reply.dependencies);
    outline.prints = symbols.prints;
    outline.link_errors = symbols.errors();
    return reply;
}

} // namespace het::compiler
