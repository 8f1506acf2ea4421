// SPDX-License-Identifier: MIT
#include "engines/cuda/source/translate.hpp"

#include "engines/cuda/source/cuda_variant.hpp"
#include "engines/cuda/source/nvrtc.hpp"
#include "kernels/portable/routines.hpp"
#include "unit/nvrtc/language_samples.hpp"
#include "unit/nvrtc/math_samples.hpp"
#include "unit/nvrtc/slicing_samples.hpp"
#include "unit/opencl_c/refusal.hpp"

#include <fstream>

namespace het::core::cuda {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char *elf = "\177ELF";

CompilationUnit translated(const std::string &source, const std::string &name = "k") {
    return translate(entry_for({.name = name, .opencl_source = source}), {16, 1, 1});
}

Cubin compiled(const CompilationUnit &unit) { return compile_unit(unit, 90, {}); }

/// The body is on line 2.
std::string kernel_with(const std::string &body) {
    return "kernel void k(global int *x, int4 v, float4 f) {\n" + body + "\n}";
}

TEST(Translate, CompilesTheSamples) {
    EXPECT_THAT(compiled(translated(samples::traps_source(), "traps")).image, StartsWith(elf));
    EXPECT_THAT(compiled(translated(samples::math_source(), "math")).image, StartsWith(elf));
    for (const char *name : samples::opencl_kernel_names) {
        EXPECT_THAT(compiled(translated(samples::opencl_kernels, name)).symbol, HasSubstr(name));
    }
}

TEST(Translate, CompilesTheBuiltins) {
    for (const auto &[builtin, type] : {std::pair{Builtin::gemm, HET_I8},
                                        {Builtin::axpy, HET_F32},
                                        {Builtin::reduce, HET_F64},
                                        {Builtin::conv2d, HET_F64},
                                        {Builtin::softmax, HET_F32}}) {
        for (const auto &[routine, source] :
             portable::routines_for({.builtin = builtin, .type = type}, {true, 1, true})) {
            EXPECT_THAT(compiled(translate(entry_for(source), portable::group_of(routine))).image,
                        StartsWith(elf));
        }
    }
}

TEST(Translate, CompilesTheLanguageModel) {
    const std::string source = (std::ostringstream() << std::ifstream(GPT2_KERNELS).rdbuf()).str();
    for (const char *name : {"embed", "normalise", "linear", "attend", "pick"}) {
        EXPECT_THAT(compiled(translated(source, name)).symbol, HasSubstr(name));
    }
}

TEST(Translate, RefusesWithoutCompiling) {
    for (const auto &[body, what] : std::vector<std::pair<const char *, const char *>>{
             {"printf(\"a\");", "'printf' isn't declared, or"},
             {"x[0] = sub_group_reduce_add(1);", "'sub_group_reduce_add'"},
             {"x[0] = ilogb(f.x);", "'ilogb'"},
             {"x[0] = vec_step(v);", "'vec_step'"},
             {"x[0] = __shfl_sync(1, 1, 1);", "'__shfl_sync'"},
             {"x[0] = (abs)(x[1]);", "this cast or call"},
             {"half h;", "'half'"},
             {"long long a;", "a type wider than 64 bits"},
             {"x[0] = 1ULL << 70;", "'1ULL'"},
             {"x[0] = 'ab';", "a constant of several characters"},
             {"x[0] = sizeof(x[0] < 1);", "the size of a comparison"},
             {"local int a[4], *p;", "one declaration of both local variables and pointers"},
             {"global int *const local p;", "a pointer that is itself in local memory"},
             {"typedef local int shared[4];", "a typedef of a local variable"},
             {"int *p = (int[]){1, 2};", "a compound literal"},
             {"typedef int two[2]; int *p = (two){1, 2};", "a compound literal"},
             {"struct {} s;", "an empty struct"},
             {"struct __attribute__((packed)) { char c; int i; } s;", "attribute 'packed'"},
             {"#pragma pack(1)", "#pragma pack(1)"},
             {"__asm__(\"exit;\");", "'__asm__'"}}) {
        EXPECT_THAT([text = body] { translated(kernel_with(text)); },
                    fails_with(ENOEXEC, std::string("line 2: ") + what))
            << body;
    }
}

TEST(Translate, LeavesTheRestForTheCompilerToRefuse) {
    const std::vector<std::string> bodies{
        "v = v > 0 ? v : -v;",
        "(v.xy) = (int2)(1, 2);",
        "v.xy.x = 1;",
        "v.lo.hi = 1;",
        "v.s1++;",
        "bool b = true; v = (int4)b;",
        "v = (int4)f;",
        "v = v * 0.5f;",
        "typedef int4 t; { typedef int t; x[0] = (t)(1, 2, 3, 4); }",
        "f.x = convert_float_rtz(x[0]);",
        "x[0] = min(x[0], 1u);",
    };
    std::string lines;
    for (const std::string &body : bodies) {
        lines += "{" + body + "}\n";
    }
    try {
        compiled(translated(kernel_with(lines)));
        FAIL() << "it compiled";
    } catch (const Error &error) {
        EXPECT_EQ(error.code(), ENOEXEC);
        for (std::size_t i = 0; i < bodies.size(); ++i) {
            EXPECT_THAT(error.what(),
                        testing::AnyOf(HasSubstr(fmt::format("source({}): error", i + 2)),
                                       HasSubstr(fmt::format("at line {} of source", i + 2))))
                << bodies[i];
        }
    }
}

TEST(Translate, KeepsMultiplyAndAddApartOnRequest) {
    const std::string kernel = "kernel void k(global float *x) { x[0] = x[1] * x[2] + x[3]; }";
    EXPECT_THAT(translated("#pragma OPENCL FP_CONTRACT OFF\n" + kernel).options,
                testing::Contains("--fmad=false"));
    EXPECT_THAT(translated(kernel).options, testing::Not(testing::Contains("--fmad=false")));
}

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

} // namespace
} // namespace het::core::cuda
