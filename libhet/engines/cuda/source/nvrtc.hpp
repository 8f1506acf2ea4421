// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/source/unit.hpp"

#include <filesystem>

namespace het::core::cuda {

/// `architecture` is such as 90 for sm_90. Results are kept under `cache_dir`, unless that is
/// empty. Throws ENOEXEC with the log.
Cubin compile_unit(const CompilationUnit &unit, int architecture,
                   const std::filesystem::path &cache_dir);

} // namespace het::core::cuda
