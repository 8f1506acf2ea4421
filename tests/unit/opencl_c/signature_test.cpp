// SPDX-License-Identifier: MIT
#include "opencl_c/signature.hpp"

#include "refusal.hpp"

#include <random>

namespace het::core::opencl_c {
namespace {

/// The parameters of kernel `k`, such as "read f32 x; i32/4 n".
std::string params_of(std::string_view source) {
    std::string text;
    for (const Param &param : read_signature(source, "k").params) {
        text += text.empty() ? "" : "; ";
        if (param.kind == HET_ARG_SCALAR) {
            text += fmt::format("{}/{} {}", name_of(param.type), param.size, param.name);
        } else {
            const char *use = param.use == HET_READ ? "read" : "update";
            text += fmt::format("{} {} {}", param.kind == HET_ARG_LOCAL ? "local" : use,
                                name_of(param.type), param.name);
        }
    }
    return text;
}

TEST(Signature, ReadsScalars) {
    EXPECT_EQ(params_of("kernel void k(char a, unsigned char b, short int c, unsigned d, "
                        "const long unsigned int e, float f, double g, uint h, signed i) {}"),
              "i8/1 a; u8/1 b; i16/2 c; u32/4 d; u64/8 e; f32/4 f; f64/8 g; u32/4 h; i32/4 i");
    EXPECT_EQ(params_of("kernel void k(float3 a, uchar2 b, struct S c, size_t d) {}"),
              "opaque/16 a; opaque/2 b; opaque/0 c; opaque/0 d");
    EXPECT_EQ(params_of("kernel void k(void) {}"), "");
    EXPECT_EQ(params_of("kernel void k() {}"), "");
}

TEST(Signature, ReadsPointers) {
    EXPECT_EQ(params_of("__kernel void k(__global const float *restrict a, int const global *b,"
                        "global float4 *const c, constant uchar *d, local double *e,"
                        "global void *f, global short g[], global volatile int (*h)[4]) {}"),
              "read f32 a; read i32 b; update f32 c; read u8 d; local f64 e; update opaque f; "
              "update i16 g; update i32 h");
}

TEST(Signature, SeesThroughTypedefsAndMacros) {
    EXPECT_EQ(params_of(R"(
        #define CAT(a, b) a##b
        #define IN(type, name) __global const type *name
        typedef double real, *real_pointer;
        typedef global float *floats;
        typedef const CAT(int, 4) quad;
        typedef struct __attribute__((packed)) Tag { int a, b; } pair;
        typedef float wide __attribute__((ext_vector_type(4)));
        kernel void k(IN(real, a), const floats b, global quad *c, pair d, real e, wide f) {})"),
              "read f64 a; update f32 b; read i32 c; opaque/0 d; f64/8 e; opaque/0 f");
}

TEST(Signature, IgnoresWhatIsNotCode) {
    EXPECT_EQ(params_of("\xEF\xBB\xBF// kernel void k(int a) {} \\\r\n kernel void k(int b) {}\r\n"
                        "constant char text[] = \"kernel void k(int c) {\\\"\";\r\n"
                        "#if 0\nit's kernel void k(int d) {}\n#endif\n"
                        "kernel void k(float e);\n"
                        "ker\\\r\nnel __attribute__((vec_type_hint(float4))) void\n"
                        "k(/* int f, */ float g __attribute__((unused))) { char c = '}'; }"),
              "f32/4 g");
}

TEST(Signature, ClaimsOnlyWhatHoldsOnEveryDevice) {
    EXPECT_EQ(params_of("#ifdef cl_khr_fp64\ntypedef double real;\n#define IN const\n"
                        "#else\ntypedef float real;\n#define IN\n#endif\n"
                        "kernel void k(global IN real *x, real a, int n) {}"),
              "update opaque x; opaque/0 a; i32/4 n");
    EXPECT_EQ(params_of("#if !cl_khr_fp64\n#error no\n#endif\nkernel void k(double a) {}"),
              "f64/8 a");
    EXPECT_THAT([] { params_of("kernel void k(int a\n#ifdef cl_khr_fp16\n, int b\n#endif\n) {}"); },
                fails_with(ENOEXEC, "depend on the device's extensions"));
}

TEST(Signature, KnowsWhetherGroupsShow) {
    const auto uses_groups = [](const std::string &body) {
        return read_signature("#define ID(kind) get_##kind##_id(0)\n"
                              "int lane(void) { return ID(local); }\n"
                              "int indirect(void) { return lane(); }\n"
                              "kernel void k(global int *x) {\n" +
                                  body + "\n}",
                              "k")
            .uses_groups;
    };
    EXPECT_FALSE(uses_groups("x[ID(global)] = get_global_size(0); /* barrier */"));
    for (const char *body :
         {"x[0] = indirect();", "x[0] = ID(group);", "barrier(0);", "local int shared;",
          "x[0] = get_num_groups(0);", "x[0] = sub_group_reduce_add(1);",
          "#ifndef cl_khr_fp64\nx[0] = get_local_size(0);\n#endif"}) {
        EXPECT_TRUE(uses_groups(body)) << body;
    }
}

TEST(Signature, ReadsTheRequiredGroup) {
    const Signature signature = read_signature(
        "#define N 8\n__attribute__((reqd_work_group_size(N * 2, 1 << 2, 1))) kernel void k() {}",
        "k");
    EXPECT_EQ(signature.required_group, (Extent{16, 4, 1}));
    EXPECT_TRUE(signature.uses_groups);
}

TEST(Signature, ListsTheKernelsThatAreThere) {
    EXPECT_THAT([] { params_of("void k() {} kernel void a() {} kernel void b() {}"); },
                fails_with(ENOENT, "it has a, b"));
    EXPECT_THAT([] { params_of(""); }, fails_with(ENOENT, "none at all"));
}

TEST(Signature, NamesTheLineOfWhatItCannotRead) {
    for (const auto &[source, message] : std::vector<std::pair<const char *, const char *>>{
             {"\nkernel void k(read_only image2d_t a) {}",
              "line 2: parameter 'a' has type image2d"},
             {"typedef sampler_t s; kernel void k(s a) {}", "sampler_t"},
             {"kernel void k(read_only pipe int a) {}", "has type pipe"},
             {"kernel void k(float *a) {}", "must be __global"},
             {"kernel void k(int a,) {}", "without a type and a name"},
             {"kernel void k() {}\nkernel void k() {}", "line 2: kernel 'k' is defined twice"},
             {"\n\nkernel void k(int a) {", "line 3: '{' is never closed"},
             {"kernel void k(int a] {}", "']' doesn't match"},
             {"void a(); void b() { a(); }\nvoid a() { b(); } kernel void k() { b(); }",
              "line 2: 'b' is recursive"},
             {"kernel void k() {} }", "closes nothing"},
             {"__attribute__((reqd_work_group_size(1, 0, 1))) kernel void k() {}", "positive"}}) {
        EXPECT_THAT([text = source] { params_of(text); }, fails_with(ENOEXEC, message)) << source;
    }
}

TEST(Signature, RefusesPastItsLimits) {
    EXPECT_THAT([] { params_of(std::string(HET_MAX_SOURCE_BYTES + 1, ' ')); },
                fails_with(E2BIG, "limit"));
    EXPECT_THAT([] { params_of("kernel void k() " + std::string(1000, '{')); },
                fails_with(ENOEXEC, "nested"));
    std::string tests;
    for (int i = 0; i < 20; ++i) {
        tests += fmt::format("#ifdef cl_extension{}\n#endif\n", i);
    }
    EXPECT_THAT([&] { params_of(tests + "kernel void k() {}"); },
                fails_with(ENOEXEC, "too many extensions"));
}

TEST(Signature, DamagedSourceIsReadOrRefused) {
    const std::string source =
        "#define F(a, ...) a##4 __VA_ARGS__\n#if defined(F) && 1 ? 2 : 3\ntypedef struct S { int "
        "a; } s;\n#endif\n__attribute__((reqd_work_group_size(1, 2, 3))) kernel void "
        "k(global F(int, *) x, s y) { _Pragma(\"unroll\") x[0] = '\\''; /* c */ }";
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): reproducible on purpose
    int refused = 0;
    constexpr int rounds = 2000;
    for (int round = 0; round < rounds; ++round) {
        std::string damaged = source;
        damaged.replace(random() % source.size(), random() % 8,
                        source.substr(random() % source.size(), random() % 8));
        try {
            params_of(damaged);
        } catch (const Error &error) {
            EXPECT_THAT(error.code(), testing::AnyOf(ENOEXEC, ENOENT)) << damaged;
            ++refused;
        }
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, rounds);
}

} // namespace
} // namespace het::core::opencl_c
