// SPDX-License-Identifier: MIT
#include "frontend/preprocess.hpp"

#include "frontend/execute.hpp"
#include "frontend/options.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/Regex.h>

namespace het::compiler {
namespace {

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

/// Lists the macros that the source undefines. Its text may use their names for other things.
class NoteUndefined final : public clang::PPCallbacks {
public:
    NoteUndefined(const clang::SourceManager &files, std::string &directives)
        : files_(files), directives_(directives) {}

    void MacroUndefined(const clang::Token &name, const clang::MacroDefinition &definition,
                        const clang::MacroDirective * /*directive*/) override {
        if (const clang::MacroInfo *const macro = definition.getMacroInfo();
            macro != nullptr && files_.getFilename(macro->getDefinitionLoc()) == base_header) {
            directives_ += fmt::format("#undef {}\n", name.getIdentifierInfo()->getName().str());
        }
    }

private:
    const clang::SourceManager &files_;
    std::string &directives_;
};

/// Clang expands the macros in `#pragma unroll COUNT` only when it compiles. This does so, and
/// passes the whole line to the printer as if it were one identifier.
class ExpandUnroll final : public clang::PragmaHandler {
public:
    ExpandUnroll() : PragmaHandler("unroll") {}

    void HandlePragma(clang::Preprocessor &preprocessor, clang::PragmaIntroducer introducer,
                      clang::Token & /*name*/) override {
        std::string line = "\n#pragma unroll";
        clang::Token token{};
        for (preprocessor.Lex(token); !token.is(clang::tok::eod); preprocessor.Lex(token)) {
            line += ' ' + preprocessor.getSpelling(token);
        }
        line += fmt::format("\n#line {}\n",
                            preprocessor.getSourceManager().getPresumedLineNumber(introducer.Loc));
        token.startToken();
        token.setKind(clang::tok::identifier);
        token.setLocation(introducer.Loc);
        token.setIdentifierInfo(preprocessor.getIdentifierInfo(line));
        preprocessor.EnterToken(token, /*IsReinject=*/true);
    }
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
    std::string undefined; ///< directives

protected:
    void ExecuteAction() override {
        clang::Preprocessor &preprocessor = getCompilerInstance().getPreprocessor();
        preprocessor.addPPCallbacks(std::make_unique<KeepBuiltinMacros>(preprocessor));
        preprocessor.addPPCallbacks(
            std::make_unique<NoteUndefined>(preprocessor.getSourceManager(), undefined));
        preprocessor.AddPragmaHandler(new ExpandUnroll);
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

std::string preprocess(const Source &source, std::vector<Dependency> &dependencies) {
    ErrorLog log;
    Preprocess action;
    execute(action, source, "-imacros", dependencies, log);
    // What comes before the user's first line is the base header's.
    return action.undefined +
           action.text.substr(action.text.find(fmt::format("\n#line 1 \"{}\"\n", source_name), 1) +
                              1);
}

std::string to_program_text(const Source &source, std::vector<Dependency> &dependencies) {
    return fmt::format("{}{}\n{}\n", unit_start, code_options(source.options),
                       preprocess(source, dependencies));
}

std::vector<Source> units_of(const Source &source) {
    if (!is_program_text(source.text)) {
        return {source};
    }
    llvm::SmallVector<llvm::StringRef> texts;
    llvm::StringRef(source.text)
        .drop_front(unit_start.size())
        .split(texts, fmt::format("\n{}", unit_start));
    std::vector<Source> units;
    for (const llvm::StringRef text : texts) {
        const auto [options, rest] = text.split('\n');
        units.push_back({rest.str(), source.entry, options.str(), false});
    }
    return units;
}

} // namespace het::compiler
