// SPDX-License-Identifier: MIT
#include "opencl_c/preprocessor.hpp"

#include "refusal.hpp"

namespace het::core::opencl_c {
namespace {

Tokens preprocessed(std::string_view source) {
    return preprocess(tokenize(source), [](const std::string &name) { return name == "cl_here"; });
}

/// With one space between any two tokens.
std::string expanded(std::string_view source) {
    Tokens tokens = preprocessed(source);
    for (Token &token : tokens) {
        token.spaced = true;
    }
    return spelling(tokens);
}

TEST(Preprocessor, ExpandsMacrosAsCDoes) {
    for (const auto &[source, result] : std::vector<std::pair<const char *, const char *>>{
             {"#define A A + B\n#define B A\nA", "A + A"},
             {"#define F(x) x * 2\nF(F(1)) F", "1 * 2 * 2 F"},
             {"#define F (x)\nF(1)", "( x ) ( 1 )"},
             {"#define G F\n#define F(x, y) y x\nG((1, 2),\n3)", "3 ( 1 , 2 )"},
             {"#define P(a, b) a##b\n#define Q(a, b) P(a, b)\n#define N 4\nP(v, N) Q(v, N)",
              "vN v4"},
             {"#define P(a, b, c) [a##b##c]\nP(,,) P(1,,3) P(,2,)", "[ ] [ 13 ] [ 2 ]"},
             {"#define S(x) #x\nS(a + \"b\")", R"("a + \"b\"")"},
             {"#define V(a, ...) f(a, ## __VA_ARGS__)\nV(1) V(1, 2, 3)", "f ( 1 ) f ( 1 , 2 , 3 )"},
             {"#define A 1\nA\n#undef A\nA", "1 A"},
             {"#define M -\n-M 1e+M <%", "- - 1e+M {"}}) {
        EXPECT_EQ(expanded(source), result) << source;
    }
}

TEST(Preprocessor, EvaluatesConditions) {
    for (const char *condition :
         {"1 + 2 * 3 == 7", "-1 < 0 && -1 > 0u", "-7 / 2 == -3 && -7 % 2 == -1", "-8 >> 1 == -4",
          "1 || 1 / 0", "0 ? 1 / 0 : 0x10 == 020", "defined A && defined(A) && !defined B",
          "A == 3 && B == 0", "'a' == 97", "(6 & 3 | 8 ^ 1) == 11 && ~0 == -1", "INT_MAX > 65536",
          "defined(M_PI_F)", "cl_here && !defined(cl_absent)", "__OPENCL_VERSION__ >= 120"}) {
        EXPECT_EQ(expanded(fmt::format("#define A 3\n#if !({0})\na\n#elif {0}\nb\n#else\nc\n#endif",
                                       condition)),
                  "b")
            << condition;
    }
    EXPECT_EQ(expanded("#if 0\n#if 1 +\n#else\na\n#endif\n#nonsense\n#else\nb\n#endif"), "b");
}

TEST(Preprocessor, PrintsTokensOnTheirLines) {
    EXPECT_EQ(print(preprocessed("#define N \\\n 4\n/*\n*/ a[N]\n#pragma unroll N\nb")),
              "\n\n\na[4]\n_Pragma(\"unroll 4\")\nb\n");
}

TEST(Preprocessor, NamesTheLineOfAMistake) {
    for (const auto &[source, message] : std::vector<std::pair<const char *, const char *>>{
             {"\n#error too old", "line 2: #error too old"},
             {"#include <a.h>", "#include isn't supported"},
             {"#if 1", "has no #endif"},
             {"#if 1\n#else\n#else\n#endif", "line 3: #else has no #if"},
             {"#if 1 / 0\n#endif", "division by zero"},
             {"#if 1.5\n#endif", "'1.5'"},
             {"#define F(a) a\nF(1, 2)", "takes 1 arguments, not 2"},
             {"#define F(a) a\nF(1", "never closed"},
             {"#define F(a, a) a", "can't be read"},
             {"#define F(a) a##+\nF(x)", "don't make one token"},
             {"\n/* a", "line 2: this comment never ends"}}) {
        EXPECT_THAT([text = source] { expanded(text); }, fails_with(ENOEXEC, message)) << source;
    }
}

TEST(Preprocessor, StopsMacrosThatExplode) {
    std::string doubling = "#define M0\n";
    std::string nested = "#define F(a) a\n";
    for (int i = 1; i <= 300; ++i) {
        doubling += fmt::format("#define M{0} M{1} M{1}\n", i, i - 1);
        nested += "F(";
    }
    EXPECT_THAT([&] { expanded(doubling + "M300"); }, fails_with(ENOEXEC, "expand to more than"));
    EXPECT_THAT([&] { expanded(nested + std::string(300, ')')); }, fails_with(ENOEXEC, "nested"));
}

} // namespace
} // namespace het::core::opencl_c
