// SPDX-License-Identifier: MIT
// The math functions of the subset, each with its value by the host's library.
#pragma once

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

namespace het::samples {

inline constexpr double math_x = 0.375, math_y = 1.75;

struct Formula {
    std::string call; ///< of `x` and `y`
    double expected;
    bool fast = false; ///< only for float, and of no promised precision
};

inline std::vector<Formula> formulas() {
    using namespace std;
    constexpr double x = math_x;
    constexpr double y = math_y;
    constexpr double pi = numbers::pi;
    // clang-format off
#define SAME(call) {#call, call}
    std::vector<Formula> all{
        SAME(acos(x)), SAME(acosh(y)), SAME(asin(x)), SAME(asinh(x)), SAME(atan(x)), SAME(atanh(x)),
        SAME(atan2(x, y)), SAME(cbrt(x)), SAME(ceil(x)), SAME(copysign(x, -y)), SAME(cos(x)),
        SAME(cosh(x)), SAME(erf(x)), SAME(erfc(x)), SAME(exp(x)), SAME(exp2(x)), SAME(expm1(x)),
        SAME(fabs(-x)), SAME(fdim(y, x)), SAME(floor(y)), SAME(fma(x, y, x)), SAME(fmax(x, y)),
        SAME(fmin(x, y)), SAME(fmod(y, x)), SAME(hypot(x, y)), SAME(ldexp(x, 3)), SAME(lgamma(x)),
        SAME(log(x)), SAME(log2(x)), SAME(log10(x)), SAME(log1p(x)), SAME(logb(x)),
        SAME(nextafter(x, y)), SAME(pow(x, y)), SAME(remainder(y, x)), SAME(rint(y)), SAME(round(y)),
        SAME(sin(x)), SAME(sinh(x)), SAME(sqrt(x)), SAME(tan(x)), SAME(tanh(x)), SAME(tgamma(x)),
        SAME(trunc(y)), SAME(min(x, y)), SAME(max(x, y)),
        {"acospi(x)", acos(x) / pi}, {"asinpi(x)", asin(x) / pi}, {"atanpi(x)", atan(x) / pi},
        {"atan2pi(x, y)", atan2(x, y) / pi}, {"cospi(x)", cos(pi * x)}, {"sinpi(x)", sin(pi * x)},
        {"exp10(x)", pow(10, x)}, {"rsqrt(x)", 1 / sqrt(x)}, {"mad(x, y, x)", (x * y) + x},
        {"pown(x, 3)", x * x * x}, {"powr(x, y)", pow(x, y)}, {"maxmag(x, -y)", -y},
        {"minmag(x, -y)", x}, {"degrees(x)", x * 180 / pi}, {"radians(x)", x * pi / 180},
        {"clamp(y, -x, x)", x}, {"mix(x, y, x)", x + ((y - x) * x)}, {"step(x, y)", 1},
        {"smoothstep(x - x, x + x + x + x, x)", 0.15625}, {"sign(-x)", -1},
        {"sincos(x, &second)", sin(x)}, {"second", cos(x)},
        {"select(x, y, isless(x, y) & islessequal(x, x) & isgreater(y, x) & isgreaterequal(y, y) & "
         "isequal(x, x) & isnotequal(x, y) & islessgreater(x, y) & isordered(x, y) & isfinite(x) & "
         "isnormal(x) & ~isinf(x) & ~isunordered(x, y))", y},
        {"fast_length(x) / length(x) * fast_distance(x, y) / distance(x, y) * "
         "fast_normalize(x) / normalize(x)", 1, true}};
    const std::vector<Formula> fast{
        SAME(cos(x)), SAME(exp(x)), SAME(exp2(x)), SAME(log(x)), SAME(log2(x)), SAME(log10(x)),
        SAME(sin(x)), SAME(sqrt(x)), SAME(tan(x)), {"exp10(x)", pow(10, x)}, {"recip(x)", 1 / x},
        {"rsqrt(x)", 1 / sqrt(x)}, {"divide(x, y)", x / y}, {"powr(x, y)", pow(x, y)}};
#undef SAME
    // clang-format on
    for (const Formula &formula : fast) {
        all.push_back({"native_" + formula.call, formula.expected, true});
        all.push_back({"half_" + formula.call, formula.expected, true});
    }
    return all;
}

/// Kernel `math(global double *out, double x, double y)` stores two rows of all the formulas: in
/// float, and then in double2, or float2 for the fast ones.
inline std::string math_source() {
    std::string scalars;
    std::string vectors;
    for (const Formula &formula : formulas()) {
        scalars += "*out++ = " + formula.call + ";\n";
        vectors += formula.fast ? "{ float2 x = (float)x0, y = (float)y0; " : "{ ";
        vectors += "*out++ = (" + formula.call + ").y; }\n";
    }
    return "kernel void math(global double *out, double x0, double y0) {\n"
           "{ float x = x0, y = y0, second;\n" +
           scalars + "}\ndouble2 x = x0, y = y0, second;\n" + vectors + "}";
}

} // namespace het::samples
