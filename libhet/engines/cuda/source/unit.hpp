// SPDX-License-Identifier: MIT
#pragma once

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

/// An array of the module that has a 32-bit word for each of the entry's parameters, and one more:
/// the alignment of what it points to, or 1.
inline constexpr const char *alignments_symbol = "__het_alignments";

/// The text that defines it, for the end of a unit.
inline std::string alignments_of(const std::string &entry) {
    return R"(
namespace __het_probe {
template <class T> constexpr unsigned alignment = 1;
template <class T> requires requires { sizeof(T); } constexpr unsigned alignment<T *> = alignof(T);
template <class Kernel> struct List;
template <class... Params> struct List<void (*)(Params...)> {
    unsigned each[sizeof...(Params) + 1] = {alignment<Params>..., 1};
};
}
extern "C" { __device__ __het_probe::List<decltype(&)" +
           entry + ")> " + alignments_symbol + "{}; }\n";
}

struct Cubin {
    std::string symbol; ///< of the entry
    std::string image;  ///< machine code, or PTX for a GPU that NVRTC doesn't know

    auto fields() { return std::tie(symbol, image); }
};

} // namespace het::core::cuda
