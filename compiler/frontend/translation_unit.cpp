// SPDX-License-Identifier: MIT
#include "frontend/translation_unit.hpp"

#include "base/text.hpp"
#include "frontend/files.hpp"
#include "frontend/options.hpp"
#include "source/helper.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/Regex.h>

namespace het::compiler {
namespace {

constexpr std::size_t max_tokens = 1U << 22U;
constexpr std::size_t max_errors_shown = 20;

/// Keeps each error with its place and its notes.
class ErrorLog final : public clang::DiagnosticConsumer {
public:
    struct Entry {
        clang::SourceLocation place; ///< invalid if the error ended the compilation
        std::string text;
    };

    void BeginSourceFile(const clang::LangOptions &language,
                         const clang::Preprocessor *preprocessor) override {
        printer_.BeginSourceFile(language, preprocessor);
    }

    void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                          const clang::Diagnostic &diagnostic) override {
        printer_.HandleDiagnostic(level, diagnostic);
        if (level >= clang::DiagnosticsEngine::Error) {
            const bool fatal = level == clang::DiagnosticsEngine::Fatal;
            entries.push_back({fatal ? clang::SourceLocation() : diagnostic.getLocation(), {}});
        }
        if (!entries.empty()) {
            entries.back().text += text_;
        }
        text_.clear();
    }

    std::vector<Entry> entries;

private:
    std::string text_;
    llvm::raw_string_ostream stream_{text_};
    clang::TextDiagnosticPrinter printer_{stream_, new clang::DiagnosticOptions};
};

/// `inclusion` is the option that brings in the base header.
void execute(clang::FrontendAction &action, const Source &source, const char *inclusion,
             std::vector<Dependency> &dependencies, ErrorLog &log) {
    const std::vector<std::string> arguments = clang_arguments(source.options);
    std::vector<const char *> words{inclusion, base_header, "-disable-free"};
    for (const std::string &argument : arguments) {
        words.push_back(argument.c_str());
    }
    clang::CompilerInstance clang;
    clang::DiagnosticsEngine of_arguments(new clang::DiagnosticIDs, new clang::DiagnosticOptions,
                                          &log, false);
    clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), words, of_arguments);
    clang.createDiagnostics(&log, false);
    clang.createFileManager(files_for(source, dependencies));
    clang.ExecuteAction(action);
}

void add_uses(clang::Stmt *statement, llvm::SetVector<clang::Decl *> &used) {
    if (statement == nullptr) {
        return;
    }
    if (auto *const reference = llvm::dyn_cast<clang::DeclRefExpr>(statement)) {
        clang::Decl *definition = nullptr;
        if (auto *const function = llvm::dyn_cast<clang::FunctionDecl>(reference->getDecl())) {
            definition = function->getDefinition();
        } else if (auto *const variable = llvm::dyn_cast<clang::VarDecl>(reference->getDecl());
                   variable != nullptr && variable->isFileVarDecl()) {
            definition = variable->getDefinition();
        }
        if (definition != nullptr) {
            used.insert(definition);
        }
    }
    for (clang::Stmt *child : statement->children()) {
        add_uses(child, used);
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
    Parse(const Source &source, const ErrorLog &log,
          const std::function<void(TranslationUnit &)> &use)
        : source_(source), log_(log), use_(use) {}

    /// Clang's frames can't be unwound, so an exception is kept until they have returned.
    void rethrow() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        if (!parsed_) {
            throw Error(ENOEXEC, "kernel '{}' doesn't compile:\n{}", source_.entry, log_of({}));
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
            find_used(unit);
            use_(unit);
        } catch (...) {
            failure_ = std::current_exception();
        }
    }

private:
    [[nodiscard]] auto declarations() const {
        return getCompilerInstance().getASTContext().getTranslationUnitDecl()->decls();
    }

    void find_used(TranslationUnit &unit) const {
        unit.kernel = find_kernel();
        unit.used.insert(unit.kernel);
        for (std::size_t index = 0; index < unit.used.size(); ++index) {
            auto *const variable = llvm::dyn_cast<clang::VarDecl>(unit.used[index]);
            add_uses(variable != nullptr ? variable->getInit() : unit.used[index]->getBody(),
                     unit.used);
        }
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
            throw Error(ENOEXEC, "kernel '{}' doesn't compile:\n{}", source_.entry, unit.errors);
        }
    }

    [[nodiscard]] clang::FunctionDecl *find_kernel() const {
        std::string others;
        for (clang::Decl *declaration : declarations()) {
            auto *const function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
            if (function != nullptr && function->hasAttr<clang::OpenCLKernelAttr>() &&
                function->doesThisDeclarationHaveABody()) {
                if (function->getName() == source_.entry) {
                    return function;
                }
                core::append_item(others, function->getName());
            }
        }
        if (!log_.entries.empty()) {
            throw Error(ENOEXEC, "kernel '{}' doesn't compile:\n{}", source_.entry, log_of({}));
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
    const ErrorLog &log_;
    const std::function<void(TranslationUnit &)> &use_;
    std::exception_ptr failure_;
    bool parsed_ = false;
};

/// Makes a macro of the base header expand to its own name, if its meaning is Clang's own.
class KeepBuiltinMacros final : public clang::PPCallbacks {
public:
    explicit KeepBuiltinMacros(clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

    void MacroDefined(const clang::Token &name, const clang::MacroDirective *directive) override {
        const auto is_builtin = [](const clang::Token &token) {
            return token.is(clang::tok::identifier) &&
                   token.getIdentifierInfo()->getName().starts_with("__builtin");
        };
        if (preprocessor_.getSourceManager().getFilename(name.getLocation()) != base_header ||
            !(name.getIdentifierInfo()->getName().starts_with("CLK_") ||
              name.getIdentifierInfo()->getName().starts_with("as_") ||
              llvm::any_of(directive->getMacroInfo()->tokens(), is_builtin))) {
            return;
        }
        clang::MacroInfo *const itself = preprocessor_.AllocateMacroInfo(name.getLocation());
        itself->setTokens(name, preprocessor_.getPreprocessorAllocator());
        preprocessor_.appendDefMacroDirective(name.getIdentifierInfo(), itself);
    }

private:
    clang::Preprocessor &preprocessor_;
};

/// Spells out what -cl-single-precision-constant means, for a compiler that isn't given the option.
std::string with_single_precision_literals(const std::string &text,
                                           const clang::LangOptions &language) {
    static const llvm::Regex without_suffix(
        "^(0x.*p[-+]?[0-9]+|[0-9]*(\\.[0-9]*(e[-+]?[0-9]+)?|e[-+]?[0-9]+))$",
        llvm::Regex::IgnoreCase);
    clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
    std::string result;
    const char *copied = text.data();
    for (clang::Token token{}; !token.is(clang::tok::eof); lexer.LexFromRawLexer(token)) {
        if (token.is(clang::tok::numeric_constant) &&
            without_suffix.match({token.getLiteralData(), token.getLength()})) {
            result.append(copied, lexer.getBufferLocation()).push_back('f');
            copied = lexer.getBufferLocation();
        }
    }
    return result + copied;
}

class Preprocess final : public clang::PreprocessorFrontendAction {
public:
    std::string text;

protected:
    void ExecuteAction() override {
        clang::Preprocessor &preprocessor = getCompilerInstance().getPreprocessor();
        preprocessor.addPPCallbacks(std::make_unique<KeepBuiltinMacros>(preprocessor));
        clang::PreprocessorOutputOptions options;
        options.ShowCPP = 1;
        options.UseLineDirectives = 1;
        llvm::raw_string_ostream stream(text);
        clang::DoPrintPreprocessedInput(preprocessor, &stream, options);
        if (preprocessor.getLangOpts().SinglePrecisionConstants) {
            text = with_single_precision_literals(text, preprocessor.getLangOpts());
        }
    }
};

} // namespace

void parse(const Source &source, std::vector<Dependency> &dependencies,
           const std::function<void(TranslationUnit &)> &use) {
    ErrorLog log;
    Parse action(source, log, use);
    execute(action, source, "-include", dependencies, log);
    action.rethrow();
}

std::string preprocess(const Source &source, std::vector<Dependency> &dependencies) {
    ErrorLog log;
    Preprocess action;
    execute(action, source, "-imacros", dependencies, log);
    // What comes before the user's first line is the base header's.
    return action.text.substr(action.text.find(fmt::format("\n#line 1 \"{}\"\n", source_name), 1) +
                              1);
}

} // namespace het::compiler
