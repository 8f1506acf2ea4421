// SPDX-License-Identifier: MIT
#include "frontend/options.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

namespace het::compiler {
namespace {

constexpr std::array passed_on{"-cl-single-precision-constant", "-cl-mad-enable",
                               "-cl-no-signed-zeros",           "-cl-finite-math-only",
                               "-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"};

/// These allow what het never does, or ask for what it always does.
constexpr std::array without_effect{"-cl-std=CL1.0",
                                    "-cl-std=CL1.1",
                                    "-cl-std=CL1.2",
                                    "-cl-denorms-are-zero",
                                    "-cl-opt-disable",
                                    "-cl-strict-aliasing",
                                    "-cl-kernel-arg-info",
                                    "-cl-fp32-correctly-rounded-divide-sqrt",
                                    "-g",
                                    "-w"};

} // namespace

std::vector<std::string> clang_arguments(const std::string &options) {
    // libclc is compiled for this triple. Each back end changes it later.
    std::vector<std::string> arguments{"-triple",
                                       "nvptx64-unknown-nvidiacl",
                                       "-x",
                                       "cl",
                                       "-cl-std=CL1.2",
                                       HET_OPENCL_EXTENSIONS,
                                       "-fdeclare-opencl-builtins",
                                       "-O2",
                                       "-ffp-contract=on",
                                       "-relaxed-aliasing",
                                       "-disable-lifetime-markers",
                                       "-fno-builtin",
                                       "-nostdsysteminc",
                                       "-nobuiltininc",
                                       "-Wno-int-conversion",
                                       "-Wno-implicit-int",
                                       "-D__OPENCL_VERSION__=120",
                                       "-U__NVPTX__",
                                       "-U__PTX__",
                                       "-U__CUDA_ARCH__",
                                       std::string("-I") + header_folder};

    llvm::BumpPtrAllocator memory;
    llvm::StringSaver saver(memory);
    llvm::SmallVector<const char *> words;
    llvm::cl::TokenizeGNUCommandLine(options, saver, words);
    bool warns = false;
    for (std::size_t index = 0; index < words.size(); ++index) {
        std::string word = words[index];
        if (word == "-D" || word == "-I" || word == "-U") {
            if (++index == words.size()) {
                throw Error(EINVAL, "the option {} needs a value", word);
            }
            word += words[index];
        }
        if (word.starts_with("-D") || word.starts_with("-I") || word.starts_with("-U") ||
            llvm::is_contained(passed_on, word)) {
            arguments.push_back(word);
        } else if (word == "-Werror") {
            warns = true;
        } else if (!llvm::is_contained(without_effect, word)) {
            throw Error(EINVAL, "'{}' is no option of OpenCL C 1.2", word);
        }
    }
    arguments.insert(arguments.end(), {warns ? "-Werror" : "-w", source_name});
    return arguments;
}

std::string code_options(const std::string &options) {
    std::string kept;
    for (const std::string &argument : clang_arguments(options)) {
        kept += llvm::is_contained(passed_on, argument) ? ' ' + argument : "";
    }
    return kept;
}

} // namespace het::compiler
