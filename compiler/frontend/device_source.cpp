// SPDX-License-Identifier: MIT
#include "frontend/device_source.hpp"

#include "frontend/preprocess.hpp"
#include "frontend/translation_unit.hpp"

#include <clang/AST/RecursiveASTVisitor.h>
#include <clang/Lex/Lexer.h>
#include <clang/Rewrite/Core/Rewriter.h>

#include <fmt/format.h>

#include <set>

namespace het::compiler {
namespace {

constexpr std::array slice_fields{"range_x", "range_y", "range_z", "begin_x", "begin_y",
                                  "begin_z", "end_x",   "end_y",   "end_z",   "dims"};

/// The work-item functions whose answer would otherwise depend on the slice, and get_local_size(),
/// which on PoCL isn't 1 past the third dimension.
constexpr std::array redefined{"get_work_dim",  "get_global_size", "get_global_id",
                               "get_group_id",  "get_num_groups",  "get_global_offset",
                               "get_local_size"};

/// The slice has no arrays, so that compilers keep it in registers.
constexpr const char *redefinitions = R"(
static inline size_t __het_pick(uint d, ulong x, ulong y, ulong z, ulong beyond) {
    return d == 0 ? x : d == 1 ? y : d == 2 ? z : beyond;
}
static inline uint __het_get_work_dim(__het_slice_t s) { return s.dims; }
static inline size_t __het_get_global_offset(__het_slice_t s, uint d) { return 0; }
static inline size_t __het_get_global_size(__het_slice_t s, uint d) {
    return __het_pick(d, s.range_x, s.range_y, s.range_z, 1);
}
static inline size_t __het_get_global_id(__het_slice_t s, uint d) {
    return __het_pick(d, s.begin_x + get_global_id(0), s.begin_y + get_global_id(1),
                      s.begin_z + get_global_id(2), 0);
}
static inline size_t __het_get_local_size(__het_slice_t s, uint d) {
    return __het_pick(d, get_local_size(0), get_local_size(1), get_local_size(2), 1);
}
static inline size_t __het_get_num_groups(__het_slice_t s, uint d) {
    return __het_pick(d, s.range_x / get_local_size(0), s.range_y / get_local_size(1),
                      s.range_z / get_local_size(2), 1);
}
static inline size_t __het_get_group_id(__het_slice_t s, uint d) {
    return __het_pick(d, s.begin_x / get_local_size(0) + get_group_id(0),
                      s.begin_y / get_local_size(1) + get_group_id(1),
                      s.begin_z / get_local_size(2) + get_group_id(2), 0);
}
)";

constexpr const char *skip_empty_slice = "if (__het_end_x == 0) return;";
/// The first test is the same for a whole group, so that a CPU's compiler can leave the masks out
/// of its loop over the work-items of a full one.
constexpr const char *skip_past_the_end =
    "if (__het_begin_x + (get_group_id(0) + 1) * get_local_size(0) > __het_end_x)"
    "    if (__het_get_global_id(__het_slice, 0) >= __het_end_x) return;"
    "if (__het_get_global_id(__het_slice, 1) >= __het_end_y ||"
    "    __het_get_global_id(__het_slice, 2) >= __het_end_z) return;";

std::string each_field(std::string_view prefix) {
    std::string text;
    for (const char *field : slice_fields) {
        text += fmt::format("{}{}{}", text.empty() ? "" : ", ", prefix, field);
    }
    return text;
}

/// Gives every function the slice as its first parameter. No edit changes a line's number.
class SliceRewriter : public clang::RecursiveASTVisitor<SliceRewriter> {
public:
    SliceRewriter(TranslationUnit &unit, const Request &request)
        : unit_(unit), files_(unit.clang.getSourceManager()),
          edits_(files_, unit.clang.getLangOpts()), uses_groups_(request.uses_groups),
          in_host_memory_(request.target == host_addresses),
          of_program_(is_program_text(request.source.text)) {}

    std::string run() {
        for (clang::Decl *each : unit_.clang.getASTContext().getTranslationUnitDecl()->decls()) {
            if (!each->isImplicit() && files_.getFileID(files_.getExpansionLoc(
                                           each->getLocation())) == files_.getMainFileID()) {
                rewrite(*each);
            }
        }
        const auto &text = edits_.getEditBuffer(files_.getMainFileID());
        return fmt::format("typedef struct {{ ulong {}; }} __het_slice_t;{}{}\n{}", each_field(""),
                           redefinitions, fmt::join(typedefs_, ""),
                           std::string(text.begin(), text.end()));
    }

    bool VisitCallExpr(clang::CallExpr *call) { // NOLINT(readability-identifier-naming)
        const clang::FunctionDecl *const callee = call->getDirectCallee();
        if (callee == nullptr ||
            (!callee->hasBody() && !llvm::is_contained(redefined, callee->getName()))) {
            return true;
        }
        if (!callee->hasBody()) {
            insert(call->getCallee()->IgnoreParenImpCasts()->getBeginLoc(), "__het_");
        }
        const auto open = clang::Lexer::findNextToken(
            files_.getSpellingLoc(call->getCallee()->getEndLoc()), files_, edits_.getLangOpts());
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a call has a bracket
        insert(open.value().getEndLoc(), call->getNumArgs() == 0 ? "__het_slice" : "__het_slice, ");
        return true;
    }

    /// The host's memory is aligned only for its elements, but a CPU's compiler would use
    /// instructions that fault unless a vector is aligned to its size.
    bool
    VisitPointerTypeLoc(clang::PointerTypeLoc pointer) { // NOLINT(readability-identifier-naming)
        const auto name =
            pointer.getPointeeLoc().getUnqualifiedLoc().getAsAdjusted<clang::TypedefTypeLoc>();
        const clang::QualType pointee = pointer.getPointeeLoc().getType();
        const bool in_buffer = pointee.getAddressSpace() == clang::LangAS::opencl_global ||
                               pointee.getAddressSpace() == clang::LangAS::opencl_constant;
        if (in_host_memory_ && name && in_buffer && pointee->isVectorType() &&
            replaced_.insert(files_.getSpellingLoc(name.getNameLoc())).second) {
            edits_.ReplaceText(clang::SourceRange(files_.getSpellingLoc(name.getNameLoc())),
                               unaligned(*pointee->castAs<clang::VectorType>()));
        }
        return true;
    }

private:
    void insert(clang::SourceLocation place, const std::string &text) {
        edits_.InsertText(files_.getSpellingLoc(place), text);
    }

    /// Keeps the line breaks and directives of what it replaces.
    void replace(clang::CharSourceRange range, std::string text) {
        llvm::SmallVector<llvm::StringRef> lines;
        clang::Lexer::getSourceText(range, files_, edits_.getLangOpts()).split(lines, '\n');
        for (const llvm::StringRef line : llvm::drop_begin(lines)) {
            text += '\n' + (line.starts_with("#line") ? line.str() : "");
        }
        edits_.ReplaceText(range, text);
    }

    std::string unaligned(const clang::VectorType &vector) {
        const std::string element = vector.getElementType().getCanonicalType().getAsString();
        const std::string name = fmt::format(
            "{}{}", element.starts_with("unsigned ") ? 'u' + element.substr(9) : element,
            vector.getNumElements());
        typedefs_.insert(fmt::format("typedef {0} __het_unaligned_{0} __attribute__((aligned("
                                     "sizeof({1}))));\n",
                                     name, element));
        return "__het_unaligned_" + name;
    }

    void rewrite(clang::Decl &declaration) {
        auto *const function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
        auto *const variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
        if (function != nullptr && function == unit_.kernel) {
            rewrite_kernel(*function);
        } else if (function != nullptr && function->getDefinition() != unit_.kernel &&
                   unit_.used.contains(function->getDefinition())) {
            TraverseDecl(function);
            add_slice_parameter(*function);
        } else if (function != nullptr ||
                   (variable != nullptr && variable->getType()->isSamplerT())) {
            clang::SourceRange range = declaration.getSourceRange();
            for (const clang::Attr *attribute : declaration.attrs()) {
                if (!attribute->isInherited() && attribute->getLocation().isValid() &&
                    attribute->getLocation() < range.getBegin()) {
                    range.setBegin(attribute->getLocation());
                }
            }
            replace(files_.getExpansionRange(range), "");
        } else {
            TraverseDecl(&declaration);
        }
    }

    static clang::CharSourceRange parameter_list(const clang::FunctionDecl &function) {
        const clang::FunctionTypeLoc type = function.getFunctionTypeLoc();
        return clang::CharSourceRange::getCharRange(type.getLParenLoc().getLocWithOffset(1),
                                                    type.getRParenLoc());
    }

    void add_slice_parameter(const clang::FunctionDecl &function) {
        const std::string parameter = "const __het_slice_t __het_slice";
        if (function.getNumParams() == 0) {
            replace(parameter_list(function), parameter);
        } else {
            insert(parameter_list(function).getBegin(), parameter + ", ");
        }
    }

    [[nodiscard]] std::string declaration_of(const clang::ParmVarDecl &parameter) {
        const clang::ASTContext &ast = unit_.clang.getASTContext();
        const clang::QualType type = ast.removeAddrSpaceQualType(parameter.getType());
        const clang::QualType pointee = type->getPointeeType();
        if (in_host_memory_ && is_buffer(parameter) && pointee->isVectorType()) {
            return fmt::format("{} {} *{}", pointee.getQualifiers().getAsString(),
                               unaligned(*pointee->castAs<clang::VectorType>()),
                               parameter.getNameAsString());
        }
        std::string text = parameter.getNameAsString();
        type.getAsStringInternal(text, ast.getPrintingPolicy());
        return text;
    }

    static bool is_buffer(const clang::ParmVarDecl &parameter) {
        return parameter.getType()->isPointerType() &&
               parameter.getType()->getPointeeType().getAddressSpace() !=
                   clang::LangAS::opencl_local;
    }

    void rewrite_kernel(clang::FunctionDecl &kernel) {
        std::string parameters = each_field("ulong __het_");
        std::string prologue =
            fmt::format("const __het_slice_t __het_slice = {{{}}}; {}", each_field("__het_"),
                        uses_groups_ ? skip_empty_slice : skip_past_the_end);
        for (const clang::ParmVarDecl *parameter : kernel.parameters()) {
            if (!is_buffer(*parameter)) {
                parameters += ", " + declaration_of(*parameter);
                continue;
            }
            const std::string name = "__het_arg_" + parameter->getNameAsString();
            const std::string space = clang::Qualifiers::getAddrSpaceAsString(
                parameter->getType()->getPointeeType().getAddressSpace());
            // The offset is signed, since a view may start before the part that the device holds.
            parameters += in_host_memory_
                              ? ", ulong " + name
                              : fmt::format(", {0} char *{1}, long {1}_offset", space, name);
            prologue += fmt::format("{} = ({} void *)({}{});", declaration_of(*parameter), space,
                                    name, in_host_memory_ ? "" : " + " + name + "_offset");
        }
        edits_.ReplaceText(clang::SourceRange(kernel.getLocation()), device_entry);
        replace(parameter_list(kernel), parameters + (of_program_ ? ", ulong4 __het_offset" : ""));
        insert(kernel.getBody()->getBeginLoc().getLocWithOffset(1), prologue);
        TraverseStmt(kernel.getBody());
    }

    TranslationUnit &unit_;
    clang::SourceManager &files_;
    clang::Rewriter edits_;
    bool uses_groups_;
    bool in_host_memory_;
    bool of_program_;
    std::set<std::string> typedefs_;
    std::set<clang::SourceLocation> replaced_;
};

} // namespace

std::string write_device_source(const Request &request) {
    std::vector<Dependency> dependencies;
    std::string text;
    parse(units_of(request.source).front(), Scope::kernel, dependencies,
          [&](TranslationUnit &unit) {
              if (!unit.errors.empty()) {
                  throw Error(ENOEXEC, "kernel '{}' doesn't compile:\n{}", request.source.entry,
                              unit.errors);
              }
              text = SliceRewriter(unit, request).run();
          });
    return text;
}

} // namespace het::compiler
