// SPDX-License-Identifier: MIT
#include "base/error.hpp"
#include "engines/cuda/source/cuda_variant.hpp"
#include "engines/cuda/source/nvrtc.hpp"
#include "engines/slicing_samples.hpp"
#include "unit/source/errors.hpp"

#include <unistd.h>

namespace het::core::cuda {
namespace {

using testing::HasSubstr;

Cubin compiled(const CompilationUnit &unit) { return compile_unit(unit, 90, {}); }

CompilationUnit wrapped(const std::string &source, const std::string &name) {
    return wrap_cuda_source({.name = name, .cuda_source = source});
}

TEST(CudaVariant, FindsItsEntryWithEitherLinkage) {
    EXPECT_EQ(compiled(wrapped(samples::cuda_kernels, "reverse")).symbol, "reverse");
    const Cubin cubin = compiled(wrapped(samples::cuda_kernels, "blocks"));
    EXPECT_EQ(cubin.symbol, "_Z6blocksPm");
    EXPECT_THAT(cubin.image, HasSubstr(grid_symbol));
    EXPECT_THAT(compiled(wrapped("__global__ void k() {}", "k")).image, HasSubstr(grid_symbol));
}

TEST(CudaVariant, ErrorsNameTheCause) {
    EXPECT_THAT([] { compiled(wrapped("__global__ void k() {\n\n oops; }", "k")); },
                fails_with(ENOEXEC, "source(3): error: identifier \"oops\" is undefined"));
    EXPECT_THAT([] { compiled(wrapped("__global__ void k() {}", "absent")); },
                fails_with(ENOEXEC, "\"absent\" is undefined"));
    EXPECT_THAT([] { wrapped("\nasm(\"mov.u32 %0, %%ctaid.x;\")", "k"); },
                fails_with(ENOEXEC, "line 2: %ctaid would show slices"));
}

TEST(CudaVariant, DescribesASliceByWhatItLacks) {
    const Slice whole{2, {100, 40, 1}, {8, 4, 1}, {0, 0, 0}, {100, 40, 1}};
    EXPECT_EQ(grid_words(whole), GridWords{});
    EXPECT_EQ(grid_words(whole.cut(0, 3, 13).cut(1, 1, 3)), (GridWords{3, 1, 0, 3, 8, 0}));
    EXPECT_THAT([] { grid_words({1, {std::uint64_t{1} << 40U, 1, 1}}); },
                fails_with(EINVAL, "gridDim"));
}

TEST(Nvrtc, AGpuThatItDoesNotKnowGetsPtx) {
    EXPECT_THAT(compile_unit(wrapped("__global__ void k() {}", "k"), 999, {}).image,
                HasSubstr(".target sm_"));
}

TEST(Nvrtc, KeepsWhatItCompilesUnderAllThatChangesTheCode) {
    namespace fs = std::filesystem;
    const fs::path folder = fs::path(testing::TempDir()) / fmt::format("het-nvrtc-{}", getpid());
    const auto entries = [&] {
        return std::ranges::count_if(fs::recursive_directory_iterator(folder),
                                     [](const auto &each) { return each.is_regular_file(); });
    };
    const auto unit = wrapped("__global__ void k() {}", "k");
    const Cubin first = compile_unit(unit, 90, folder);
    EXPECT_EQ(compile_unit(unit, 90, folder).image, first.image);
    EXPECT_EQ(entries(), 1);
    EXPECT_NE(compile_unit(unit, 80, folder).image, first.image);
    compile_unit(wrapped("__global__ void k(int) {}", "k"), 90, folder);
    EXPECT_EQ(entries(), 3);
    fs::remove_all(folder);
}

} // namespace
} // namespace het::core::cuda
