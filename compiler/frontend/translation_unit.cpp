// SPDX-License-Identifier: MIT
#include "frontend/translation_unit.hpp"

#include "base/text.hpp"
#include "frontend/execute.hpp"
#include "source/helper.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/Lex/Preprocessor.h>

namespace het::compiler {
namespace {

constexpr std::size_t max_tokens = 1U << 22U;
constexpr std::size_t max_errors_shown = 20;

void visit_references(clang::Stmt *statement, llvm::function_ref<void(clang::ValueDecl &)> see) {
    if (statement == nullptr) {
        return;
    }
    if (auto *const reference = llvm::dyn_cast<clang::DeclRefExpr>(statement)) {
        see(*reference->getDecl());
    }
    for (clang::Stmt *child : statement->children()) {
        visit_references(child, see);
    }
}

bool has_private_pointer(const clang::FunctionDecl &kernel) {
    return llvm::any_of(kernel.parameters(), [](const clang::ParmVarDecl *parameter) {
        return parameter->getType()->isPointerType() &&
               parameter->getType()->getPointeeType().getAddressSpace() ==
                   clang::LangAS::opencl_private;
    });
}

class Parse final : public clang::ASTFrontendAction {
public:
    Parse(const Source &source, Scope scope, const ErrorLog &log,
          const std::function<void(TranslationUnit &)> &use)
        : source_(source), scope_(scope), log_(log), use_(use) {}

    /// Clang's frames can't be unwound, so an exception is kept until they have returned.
    void rethrow() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        if (!parsed_) {
            fail(log_of({}));
        }
    }

protected:
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &clang,
                                                          llvm::StringRef /*file*/) override {
        clang.getPreprocessor().setTokenWatcher([count = std::size_t{0}](const auto &) mutable {
            if (++count > max_tokens) {
                reply_and_exit(ENOEXEC, fmt::format("the source expands to over {} tokens, which "
                                                    "is the limit",
                                                    max_tokens));
            }
        });
        return std::make_unique<clang::ASTConsumer>();
    }

    void ExecuteAction() override {
        ASTFrontendAction::ExecuteAction();
        parsed_ = true;
        try {
            TranslationUnit unit{getCompilerInstance()};
            scope_ == Scope::kernel ? find_used(unit) : find_all(unit);
            use_(unit);
        } catch (...) {
            failure_ = std::current_exception();
        }
    }

private:
    [[nodiscard]] auto declarations() const {
        return getCompilerInstance().getASTContext().getTranslationUnitDecl()->decls();
    }

    [[noreturn]] void fail(const std::string &errors) const {
        throw Error(ENOEXEC, "{} doesn't compile:\n{}", subject_of(source_), errors);
    }

    void find_all(TranslationUnit &unit) const {
        if (!log_.entries.empty()) {
            fail(log_of({}));
        }
        for (clang::Decl *declaration : declarations()) {
            if (definition_of(*declaration) == declaration) {
                unit.used.insert(declaration);
            }
            if (auto *const kernel = as_kernel(*declaration);
                kernel != nullptr && kernel->getName() == source_.entry) {
                unit.kernel = kernel;
            }
        }
    }

    void find_used(TranslationUnit &unit) const {
        unit.kernel = find_kernel();
        unit.used = reached_from(*unit.kernel);
        // A use of a declaration that is itself wrong leaves no trace in the tree, so such an
        // error always counts.
        std::vector<clang::SourceRange> unused;
        for (clang::Decl *declaration : declarations()) {
            if (declaration->hasBody() && !unit.used.contains(declaration) &&
                (!declaration->isInvalidDecl() ||
                 declaration->hasAttr<clang::OpenCLKernelAttr>())) {
                unused.push_back(declaration->getSourceRange());
            }
        }
        unit.errors = log_of(unused);
        if (unit.kernel->isInvalidDecl() ||
            llvm::any_of(unit.kernel->parameters(), std::mem_fn(&clang::Decl::isInvalidDecl)) ||
            has_private_pointer(*unit.kernel)) {
            fail(unit.errors);
        }
    }

    [[nodiscard]] clang::FunctionDecl *find_kernel() const {
        std::string others;
        for (clang::Decl *declaration : declarations()) {
            if (auto *const function = as_kernel(*declaration)) {
                if (function->getName() == source_.entry) {
                    return function;
                }
                core::append_item(others, function->getName());
            }
        }
        if (!log_.entries.empty()) {
            fail(log_of({}));
        }
        throw Error(ENOENT, "the source has no kernel '{}'; it has {}", source_.entry,
                    others.empty() ? "none at all" : others);
    }

    [[nodiscard]] std::string log_of(const std::vector<clang::SourceRange> &left_out) const {
        std::string text;
        std::size_t shown = 0;
        for (const ErrorLog::Entry &entry : log_.entries) {
            const auto has_it = [&](const clang::SourceRange &range) {
                const clang::SourceManager &files = getCompilerInstance().getSourceManager();
                const auto span = files.getExpansionRange(range);
                return entry.place.isValid() &&
                       files.isPointWithin(files.getExpansionLoc(entry.place), span.getBegin(),
                                           span.getEnd());
            };
            if (shown < max_errors_shown && llvm::none_of(left_out, has_it)) {
                text += entry.text;
                ++shown;
            }
        }
        return text.substr(0, text.find_last_not_of('\n') + 1);
    }

    const Source &source_;
    Scope scope_;
    const ErrorLog &log_;
    const std::function<void(TranslationUnit &)> &use_;
    std::exception_ptr failure_;
    bool parsed_ = false;
};

} // namespace

clang::Decl *definition_of(clang::Decl &declaration) {
    if (auto *const function = llvm::dyn_cast<clang::FunctionDecl>(&declaration)) {
        return function->getDefinition();
    }
    auto *const variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
    return variable != nullptr && variable->isFileVarDecl() ? variable->getDefinition() : nullptr;
}

clang::FunctionDecl *as_kernel(clang::Decl &declaration) {
    auto *const function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
    return function != nullptr && function->hasAttr<clang::OpenCLKernelAttr>() &&
                   function->doesThisDeclarationHaveABody()
               ? function
               : nullptr;
}

void each_reference(clang::Decl &definition, llvm::function_ref<void(clang::ValueDecl &)> see) {
    auto *const variable = llvm::dyn_cast<clang::VarDecl>(&definition);
    visit_references(variable != nullptr ? variable->getInit() : definition.getBody(), see);
}

llvm::SetVector<clang::Decl *> reached_from(clang::FunctionDecl &kernel) {
    llvm::SetVector<clang::Decl *> reached;
    reached.insert(&kernel);
    for (std::size_t index = 0; index < reached.size(); ++index) {
        each_reference(*reached[index], [&](clang::ValueDecl &used) {
            if (clang::Decl *const definition = definition_of(used)) {
                reached.insert(definition);
            }
        });
    }
    return reached;
}

void parse(const Source &source, Scope scope, std::vector<Dependency> &dependencies,
           const std::function<void(TranslationUnit &)> &use) {
    ErrorLog log;
    Parse action(source, scope, log, use);
    execute(action, source, "-include", dependencies, log);
    action.rethrow();
}

} // namespace het::compiler
