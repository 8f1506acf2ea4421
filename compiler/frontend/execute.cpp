// SPDX-License-Identifier: MIT
#include "frontend/execute.hpp"

#include "frontend/files.hpp"
#include "frontend/options.hpp"

#include <clang/Frontend/CompilerInstance.h>

namespace het::compiler {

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

} // namespace het::compiler
