// SPDX-License-Identifier: MIT
// Kernels with known counts, through NVRTC.
#include "engines/cuda/source/cuda_variant.hpp"
#include "engines/cuda/source/nvrtc.hpp"
#include "engines/cuda/source/traits.hpp"
#include "engines/cuda/source/translate.hpp"

#include <gmock/gmock.h>

namespace het::core::cuda {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

constexpr Slice line{1, {1 << 16, 1, 1}, {256, 1, 1}, {}, {1 << 16, 1, 1}};

struct Buffer {};

Binding bound(const Buffer & /*buffer*/) { return {}; }
template <class T> Binding bound(const T &scalar) {
    return {.value = reinterpret_cast<const std::byte *>(&scalar), .size = sizeof scalar};
}

/// The kernel `k` of a source in either language.
class Compiled {
public:
    explicit Compiled(const std::string &source, const Slice &slice = line)
        : slice_(slice), traits_(compile(source, slice.group)) {}

    template <class... Args> Traits operator()(const Args &...args) const {
        const std::array bindings{bound(args)...};
        const auto traits = traits_.of({nullptr, slice_, bindings});
        if (!traits) {
            throw std::runtime_error("the kernel has no traits");
        }
        return *traits;
    }

private:
    static SourceTraits compile(const std::string &source, const Extent &group) {
        if (source.find("__global__") != std::string::npos) {
            return {compile_unit(wrap_cuda_source({.name = "k", .cuda_source = source}), 90, {}),
                    Language::cuda};
        }
        return {compile_unit(translate(entry_for({.name = "k", .opencl_source = source}), group),
                             90, {}),
                Language::opencl_c};
    }

    Slice slice_;
    SourceTraits traits_;
};

/// Takes a buffer `x` and an int `n`, and has its index in `i`.
Compiled with_body(const std::string &body, const Slice &slice = line) {
    return Compiled("__global__ void k(volatile int *x, int n) {\n"
                    "int i = blockIdx.x * blockDim.x + threadIdx.x;\n" +
                        body + "}",
                    slice);
}

TEST(Traits, OfSaxpyInBothLanguages) {
    for (const char *source :
         {"kernel void k(float a, global const float *x, global float *y, int n) {"
          "  size_t i = get_global_id(0); if (i < n) y[i] += a * x[i]; }",
          "__global__ void k(float a, const float *x, float *y, int n) {"
          "  int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] += a * x[i]; }"}) {
        const Traits traits = Compiled(source)(2.0F, Buffer{}, Buffer{}, 1 << 16);
        EXPECT_EQ(traits.bytes, 12);
        // The rest works out indices and tests bounds, for OpenCL C in three dimensions.
        EXPECT_THAT(traits.flops, AllOf(Ge(2), Le(40)));
        EXPECT_EQ(traits.branches + traits.nesting + traits.barriers + traits.atomics, 0);
        EXPECT_FALSE(traits.float64);
        EXPECT_TRUE(traits.exact);
    }
}

TEST(Traits, OfNBodyGrowWithTheBodies) {
    const Compiled kernel(R"(
        kernel void k(global const float4 *p, global float4 *f, int n) {
            float4 me = p[get_global_id(0)], sum = (float4)(0.0f);
            for (int j = 0; j < n; ++j) {
                float4 d = p[j] - me;
                float r = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
                sum += d * (r * r * r);
            }
            f[get_global_id(0)] = sum;
        })");
    for (const int n : {0, 1, 7, 64, 1001, 1 << 30}) {
        const Traits traits = kernel(Buffer{}, Buffer{}, n);
        EXPECT_EQ(traits.bytes, 32 + (16.0 * n)) << n;
        // 4 to subtract, 6 for the square, 1 root, 2 for the cube and 8 to sum; then the loop's
        // own.
        EXPECT_THAT(traits.flops, AllOf(Ge(21.0 * n), Le((25.0 * n) + 40))) << n;
        EXPECT_EQ(traits.branches, 0);
        EXPECT_TRUE(traits.exact);
    }
}

TEST(Traits, OfATiledGemm) {
    const Compiled kernel(R"(
        kernel void k(global const double *a, global const double *b, global double *c, int depth) {
            local double as[16][16], bs[16][16];
            int x = get_local_id(0), y = get_local_id(1), n = get_global_size(0);
            double sum = 0;
            for (int at = 0; at < depth; at += 16) {
                as[y][x] = a[get_global_id(1) * depth + at + x];
                bs[y][x] = b[(at + y) * n + get_global_id(0)];
                barrier(CLK_LOCAL_MEM_FENCE);
                for (int j = 0; j < 16; ++j) sum += as[y][j] * bs[j][x];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            c[get_global_id(1) * n + get_global_id(0)] = sum;
        })",
                          {2, {512, 512, 1}, {16, 16, 1}, {}, {512, 512, 1}});
    const Traits traits = kernel(Buffer{}, Buffer{}, Buffer{}, 4096);
    EXPECT_EQ(traits.barriers, 2 * 256);
    EXPECT_EQ(traits.bytes, (256 * 16) + 8);
    EXPECT_THAT(traits.flops, AllOf(Ge(2 * 4096), Le(3 * 4096)));
    EXPECT_TRUE(traits.float64);
    EXPECT_TRUE(traits.exact);
}

TEST(Traits, CountTheTurnsOfLoopsOfManyForms) {
    const std::vector<std::pair<std::string, double>> loops{
        {"for (int j = n; j > -5; j -= 3)", 335},
        {"for (unsigned j = 0; j <= n; ++j)", 1001},
        {"for (long long j = 0; j < 5000000LL * n; j += 7)", 714285715},
        {"for (int j = 0; j < n / 7 && j < 5000; ++j)", 142},
        {"for (int j = 1; j < n; j *= 2)", 10},
        {"for (int j = n; j > 0; j >>= 1)", 10},
        {"for (volatile int *end = x + n; x != end; ++x)", 1000},
        {"for (int j = 0; j < gridDim.x; ++j)", 256},
        {"for (int j = i; j < n << 16; j += gridDim.x * blockDim.x)", 1000},
        {"for (int j = 0; j < n; ++j) for (int l = 0; l < 37; ++l)", 37000},
        {"for (int a = 0; a < n; ++a) for (int b = 0; b < n; ++b) for (int c = 0; c < n; ++c)",
         1e9}};
    for (const auto &[loop, turns] : loops) {
        const Traits traits = with_body(loop + " *x = i;")(Buffer{}, 1000);
        EXPECT_EQ(traits.bytes, 4 * turns) << loop;
        EXPECT_TRUE(traits.exact) << loop;
    }
}

TEST(Traits, AverageLoopsOfUnequalLength) {
    const Compiled triangle = with_body("for (int j = 0; j < n; ++j) for (int l = 0; l < j; ++l) "
                                        "*x = i;");
    EXPECT_NEAR(triangle(Buffer{}, 1000).bytes / 4, 499'500, 5000);

    const std::string up_to_itself = "for (int j = 0; j < i; ++j) *x = i;";
    EXPECT_NEAR(with_body(up_to_itself)(Buffer{}, 0).bytes / 4, 32768, 400);
    EXPECT_NEAR(with_body(up_to_itself, line.cut(0, 128, 256))(Buffer{}, 0).bytes / 4, 49152, 400);
}

TEST(Traits, AreALowerBoundWhereALengthIsUnknown) {
    for (const char *loop :
         {"for (int j = 0, end = x[i]; j < end; ++j) x[j] = i;", "while (x[i] != 0) {}",
          "for (int j = 0; j < n; ++j) if (x[j] == i) break;",
          "for (float t = 0; t < 1e6f; t += 0.5f) *x = i;",
          "for (unsigned j = 1; j != n; j = j * j + 3) *x = i;", "for (;;) *x = i;"}) {
        const Traits traits = with_body(loop)(Buffer{}, 1000);
        EXPECT_FALSE(traits.exact) << loop;
        EXPECT_THAT(traits.bytes, AllOf(Ge(4), Le(40))) << loop;
    }
    const Traits around =
        with_body("for (int j = 0; j < n; ++j) while (x[j] != 0) {}")(Buffer{}, 1000);
    EXPECT_FALSE(around.exact);
    EXPECT_EQ(around.bytes, 4000);
    EXPECT_EQ(around.branches, 1000);
}

TEST(Traits, TellBranchesThatDivergeFromThoseThatDoNot) {
    const auto of = [](const std::string &body) {
        const Traits traits = with_body(body + " x[9] = 9;")(Buffer{}, 3);
        EXPECT_TRUE(traits.exact);
        return std::tuple(traits.branches, traits.nesting, (traits.bytes / 4) - 1);
    };
    EXPECT_EQ(of("if (n > 2) x[0] = 1;"), std::tuple(0, 0, 1));
    EXPECT_EQ(of("if (n > 3) x[0] = 1;"), std::tuple(0, 0, 0));
    EXPECT_EQ(of("if (blockIdx.x < 128) x[0] = 1;"), std::tuple(0, 0, 0.5));
    EXPECT_EQ(of("if (i % 2) x[0] = 1;"), std::tuple(1, 1, 0.5));
    EXPECT_EQ(of("if (x[i]) x[0] = 1; if (x[1]) x[2] = 1;"), std::tuple(2, 1, 3));
    EXPECT_EQ(of("if (x[i]) { if (x[1]) { if (x[2]) x[3] = 1; x[4] = 1; } x[5] = 1; }"),
              std::tuple(1.75, 3, 2.625));
}

TEST(Traits, OfMandelbrot) {
    const Traits traits = Compiled(R"(
        kernel void k(global int *out, float scale, int limit) {
            float cx = get_global_id(0) * scale, x = 0, y = 0;
            int turn = 0;
            for (; turn < limit && x * x + y * y < 4; ++turn) {
                float next = x * x - y * y + cx;
                y = 2 * x * y + 0.3f;
                x = next;
            }
            out[get_global_id(0)] = turn;
        })")(Buffer{}, 1e-5F, 1000);
    EXPECT_FALSE(traits.exact);
    EXPECT_GE(traits.branches, 1);
    EXPECT_EQ(traits.nesting, 1);
    EXPECT_EQ(traits.bytes, 4);
}

TEST(Traits, CountOnlyGlobalAtomicsAsSuch) {
    const Traits traits = Compiled(R"(
        kernel void k(global const uchar *in, global int *total, local int *bins, int each) {
            for (int j = 0; j < each; ++j) atomic_inc(bins + in[get_global_id(0) * each + j]);
            for (int half_way = get_local_size(0) / 2; half_way > 0; half_way /= 2)
                barrier(CLK_LOCAL_MEM_FENCE);
            atomic_add(total + get_local_id(0), bins[get_local_id(0)]);
        })")(Buffer{}, Buffer{}, Buffer{}, 100);
    EXPECT_EQ(traits.atomics, 1);
    EXPECT_EQ(traits.bytes, 100 + 8);
    EXPECT_EQ(traits.barriers, 8);
}

TEST(Traits, ReadScalarsOfAllShapes) {
    struct Shape {
        std::int8_t pad, rows;
        std::int16_t cols;
        float beta;
    };
    const Compiled kernel(R"(
        struct Shape { signed char pad, rows; short cols; float beta; };
        __global__ void k(volatile int *x, Shape s) {
            for (int j = s.rows; j < s.cols; ++j) *x = 1;
            if (s.beta != 0) *x = 2;
        })");
    EXPECT_EQ(kernel(Buffer{}, Shape{1, -10, 300, 0}).bytes, 4 * 310);
    EXPECT_EQ(kernel(Buffer{}, Shape{1, 10, 300, 0.5F}).bytes, 4 * 291);
}

TEST(Traits, LeaveOutTheMathsLibrarysRarePaths) {
    const Traits traits = Compiled(
        "kernel void k(global float *x) { x += get_global_id(0); *x = sin(*x); }")(Buffer{});
    EXPECT_EQ(traits.bytes, 8);
    EXPECT_FALSE(traits.float64);
    EXPECT_TRUE(traits.exact);
}

TEST(Traits, AreALowerBoundAroundACall) {
    const Traits traits = Compiled(R"(
        __noinline__ __device__ int down(int *x, int n) { return n ? x[n] * down(x, n - 1) : 1; }
        __global__ void k(int *x, int n) { *x = down(x, n); })")(Buffer{}, 5);
    EXPECT_FALSE(traits.exact);
    EXPECT_EQ(traits.bytes, 4);
}

} // namespace
} // namespace het::core::cuda
