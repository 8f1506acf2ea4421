// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>

namespace het::compiler {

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

/// Runs Clang on a source. `inclusion` is the option that brings in the base header.
void execute(clang::FrontendAction &action, const Source &source, const char *inclusion,
             std::vector<Dependency> &dependencies, ErrorLog &log);

} // namespace het::compiler
