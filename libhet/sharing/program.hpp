// SPDX-License-Identifier: MIT
// $HET_PROGRAM, through which the processes under one `het exec` know that they are one program. It
// has an item for each nested `het exec`, the innermost last: "ID" or "ID:GPU_MEMORY_BYTES".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace het::core::board {

inline constexpr const char *program_variable = "HET_PROGRAM";

struct ProgramScope {
    std::uint64_t id = 0;                    ///< random, and never 0
    std::optional<std::uint64_t> gpu_memory; ///< its limit on each GPU, in bytes
};

/// Those that this process is in, the innermost last. A damaged item ends the list.
std::vector<ProgramScope> program_scopes();
/// The variable's value.
std::string to_text(const std::vector<ProgramScope> &scopes);

/// The file of the loaded library that has `function`.
std::filesystem::path library_of(const void *function);
/// The name under which the shim depends on the real libcuda.so.1.
inline constexpr const char *real_cuda_name = "libhet-real-cuda.so";
/// The stand-in for libcuda.so.1 that belongs to that file of libhet.
inline std::filesystem::path shim_beside(const std::filesystem::path &libhet) {
    return libhet.parent_path() / "het" / "het-cuda-shim.so";
}

} // namespace het::core::board
