// SPDX-License-Identifier: MIT
#include "engines/cuda/source/cuda_variant.hpp"

#include "base/error.hpp"

#include <limits>

namespace het::core::cuda {
namespace {

constexpr std::string_view prologue = R"(
__constant__ unsigned __het_grid[6];
__device__ inline uint3 __het_block_index() {
    return {blockIdx.x + __het_grid[0], blockIdx.y + __het_grid[1], blockIdx.z + __het_grid[2]};
}
__device__ inline dim3 __het_grid_size() {
    return {gridDim.x + __het_grid[3], gridDim.y + __het_grid[4], gridDim.z + __het_grid[5]};
}
#define blockIdx __het_block_index()
#define gridDim __het_grid_size()
#line 1 "source"
)";

/// The text that defines `alignments_symbol`, for the end of a unit.
std::string alignments_of(const std::string &entry) {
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

} // namespace

GridWords grid_words(const Slice &slice) {
    GridWords words{};
    for (unsigned dim = 0; dim < 3; ++dim) {
        const auto blocks = ceil_div(slice.range[dim], slice.group[dim]);
        if (blocks > std::numeric_limits<std::uint32_t>::max()) {
            throw Error(EINVAL, "{} blocks are more than gridDim can hold", blocks);
        }
        words.at(dim) = static_cast<std::uint32_t>(slice.begin[dim] / slice.group[dim]);
        words.at(3 + dim) = static_cast<std::uint32_t>(blocks - slice.groups(dim));
    }
    return words;
}

CompilationUnit wrap_cuda_source(const Kernel &kernel) {
    std::string_view source = kernel.cuda_source;
    for (const std::string_view name : {"%ctaid", "%nctaid"}) {
        if (const auto at = source.find(name); at != std::string_view::npos) {
            throw Error(ENOEXEC, "line {}: {} would show slices; use blockIdx and gridDim",
                        1 + std::ranges::count(source.substr(0, at), '\n'), name);
        }
    }
    source.remove_prefix(source.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    return {kernel.name,
            fmt::format("{}{}\n{}", prologue, source, alignments_of(kernel.name)),
            kernel.name,
            {"--std=c++20"}};
}

} // namespace het::core::cuda
