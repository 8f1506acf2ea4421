// SPDX-License-Identifier: MIT
#include "unit/source/compile.hpp"

namespace het::core::source {
namespace {

using testing::HasSubstr;

/// The parameters of kernel `k`, such as "read f32 x; i32/4 n".
std::string params_of(const std::string &source) {
    std::string text;
    const SourceKernel kernel = read(source);
    for (const Param &param : kernel.signature().params) {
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
    EXPECT_EQ(
        params_of("struct S { char c; long l; }; kernel void k(float3 a, uchar2 b, struct S c) {}"),
        "opaque/16 a; opaque/2 b; opaque/16 c");
    EXPECT_EQ(params_of("\xEF\xBB\xBF// a BOM\r\nker\\\r\nnel void k(void) {}\r\n"), "");
}

TEST(Signature, ReadsPointers) {
    EXPECT_EQ(params_of("typedef const int4 quad;"
                        "__kernel void k(__global const float *restrict a, quad global *b,"
                        "global float4 *const c, constant uchar *d, local double *e,"
                        "global void *f, global short g[], global half *h) { *c = g[0] = 0; }"),
              "read f32 a; read i32 b; update f32 c; read u8 d; local f64 e; update opaque f; "
              "update i16 g; update opaque h");
    EXPECT_EQ(params_of("kernel void k(global const int *x) { *(global int *)x = 1; }"),
              "update i32 x");
}

TEST(Signature, KnowsWhetherGroupsShow) {
    const auto uses_groups = [](const std::string &body) {
        return read("int lane(void) { return get_local_id(0); }\nkernel void k(global int *x) {" +
                    body + "}")
            .signature()
            .uses_groups;
    };
    EXPECT_FALSE(uses_groups("int barrier = get_global_size(0); x[get_global_id(0)] = barrier;"));
    for (const char *body :
         {"x[0] = lane();", "x[0] = get_group_id(0);", "barrier(0);", "x[0] = get_num_groups(0);",
          "local int shared[4]; shared[x[1]] = 1; x[0] = shared[x[2]];"}) {
        EXPECT_TRUE(uses_groups(body)) << body;
    }
    EXPECT_EQ(
        read("__attribute__((reqd_work_group_size(N * 2, 1 << 2, 1))) kernel void k() {}", "-DN=8")
            .signature()
            .required_group,
        (Extent{16, 4, 1}));
}

TEST(FrontEnd, RefusesAKernelWhoseParametersItCannotRead) {
    EXPECT_THAT([] { read("void k() {} kernel void a() {} kernel void b() {}"); },
                fails_with(ENOENT, "it has a, b"));
    EXPECT_THAT([] { read(""); }, fails_with(ENOENT, "none at all"));
    for (const auto &[source, message] : std::vector<std::pair<const char *, const char *>>{
             {"\nkernel void k(read_only image2d_t a) {}", "line 2: parameter 'a' is an image"},
             {"kernel void k(float *a) {}", "source:1:22: error: pointer arguments"},
             {"kernel void k(unknown a) {}", "unknown type name"}}) {
        EXPECT_THAT([text = source] { read(text); }, fails_with(ENOEXEC, message)) << source;
    }
}

TEST(FrontEnd, KeepsOtherErrorsForTheKernelsJobs) {
    for (const auto &[source, message] : std::vector<std::pair<const char *, const char *>>{
             {"kernel void k(global int *x) { *x = oops; }",
              "source:1:37: error: use of undeclared"},
             {"int f(unknown a) { return 1; } kernel void k(global int *x) { *x = f(1); }",
              "unknown type name"},
             {"constant int c = oops; kernel void k(global int *x) { *x = c; }", "'oops'"},
             {"kernel void k(global int *x) {}\n#include \"absent.h\"", "source:2:10: fatal error"},
             {"int f(int n) { return n ? f(n - 1) : 0; } kernel void k(global int *x) { *x = "
              "f(*x); }",
              "'f' is recursive"},
             {"int f(void); kernel void k(global int *x) { *x = f(); }",
              "the function f is not defined"},
             {"kernel void k(global int *x) { __asm__(\"exit;\"); }", "inline assembly"},
             {"kernel void k(global int *x) { __builtin_trap(); }",
              "'llvm.trap' is no function of OpenCL C"},
             {"void __het_barrier(void); kernel void k(global int *x) { __het_barrier(); }",
              "no function of OpenCL C"},
             {"kernel void k(global int *x) { printf(\"%n\", x); }",
              "a conversion that OpenCL C doesn't know"},
             {"kernel void k(global int *x) { printf(\"%s\", *x); }", "needs a string literal"},
             {"kernel void k(global int *x) { printf(\"%d %d\", *x); }", "needs more arguments"}}) {
        EXPECT_THAT(read(source).analysis().error, HasSubstr(message)) << source;
    }
}

TEST(FrontEnd, TakesOnlyOpenClsOptions) {
    EXPECT_EQ(read("kernel void k(T a) {}", "-cl-std=CL1.2 -cl-mad-enable -D 'T=unsigned short'")
                  .signature()
                  .params.at(0)
                  .type,
              HET_U16);
    EXPECT_THAT(read("kernel void k(global char *x) { *x = 1000; }", "-Werror").analysis().error,
                HasSubstr("changes value"));
    EXPECT_THAT([] { read("kernel void k() {}", "-load plugin.so"); },
                fails_with(EINVAL, "'-load' is no option"));
    EXPECT_THAT([] { read("kernel void k() {}", "-D"); }, fails_with(EINVAL, "needs a value"));
}

using Includes = WithFolder;

TEST_F(Includes, AreRefusedToASourceThatMayNotHaveThem) {
    std::ofstream(folder / "secret.h") << "#define SECRET 7\n";
    const auto error_of = [&](bool may_include, const char *directive) {
        const std::string text =
            fmt::format("kernel void k() {{}}\n{}",
                        fmt::format(fmt::runtime(directive), (folder / "secret.h").string()));
        return SourceKernel(Compiler(HET_PLUGINS, ""), {text, "k", "", may_include})
            .analysis()
            .error;
    };
    EXPECT_EQ(error_of(true, "#include \"{}\""), "");
    EXPECT_THAT(error_of(false, "#include \"{}\""), HasSubstr("file not found"));
    EXPECT_EQ(error_of(false, "#if __has_include(\"{}\")\n#error seen\n#endif"), "");
    EXPECT_THAT(error_of(true, "#include \"/dev/zero\""), HasSubstr("fatal error"));
}

} // namespace
} // namespace het::core::source
