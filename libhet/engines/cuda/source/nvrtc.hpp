// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

namespace het::core::cuda {

/// All that NVRTC is given, but for the architecture.
struct CompilationUnit {
    std::string kernel; ///< the user's name for it
    std::string text;
    std::string entry; ///< an expression that names the `__global__` function
    std::vector<std::string> options;
};

struct Cubin {
    std::string symbol; ///< of the entry
    std::string image;  ///< machine code, or PTX for a GPU that NVRTC doesn't know

    auto fields() { return std::tie(symbol, image); }
};

/// `architecture` is such as 90 for sm_90. Results are kept under `cache_dir`, unless that is
/// empty. Throws ENOEXEC with the log.
Cubin compile_unit(const CompilationUnit &unit, int architecture,
                   const std::filesystem::path &cache_dir);

} // namespace het::core::cuda
