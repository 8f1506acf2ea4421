// SPDX-License-Identifier: MIT
// OpenCL C whose text would mean something else in CUDA C++, with the values that OpenCL C gives.
// The unit tests compile it for CUDA, and the conformance suite runs it on every engine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace het::samples {

struct Trap {
    const char *setup; ///< statements; `one` is a 1 that the compiler doesn't know
    const char *value;
    std::int64_t expected;
};

// clang-format off
inline const std::vector<Trap> traps{
    // Vector literals
    {"float4 v = (float4)(1, 2, 3, one + 3);", "digits(convert_int4(v))", 1234},
    {"", "digits(MAKE(int, 4)(one, 2, 3, 4))", 1234},
    {"quad v = (quad)(4, 3, 2, one);", "digits(v)", 4321},
    {"typedef int2 duo; duo v = (const duo)(one, 2);", "digits((int4)(7, v, 8))", 7128},
    {"", "digits((int4)(one + 4))", 5555},
    {"", "digits((int4)one)", 1111},
    {"", "(int4)(1, 2, 3, 4).z * one", 3},
    {"int4 v = {1, 2, 3, 4};", "digits(v + (int4){one, 0, 0, one})", 2235},
    {"", "digits(table[one])", 5678},
    {"", "(int)(one, 7)", 7},
    {"", "digits((int4)(int)(2.5f * one))", 2222},
    {"int2 a[] = {1, 2, one};", "digits((int4)(a[0], a[1])) + sizeof a", 1122 + 24},
    // Conversions at the ends of a range
    {"", "convert_int_sat(0x1p31f * one)", INT32_MAX},
    {"", "convert_long2_sat_rte((double2)(0x1p63 * one)).y", INT64_MAX},
    {"", "convert_uint_sat_rtp(0x1p32f * one)", UINT32_MAX},
    {"", "convert_int_sat(NAN * one)", 0},
    {"", "convert_char_sat_rtn(-128.5f * one)", -128},
    {"", "convert_float_rtz(INT_MAX * one)", INT32_MAX - 127},
    {"", "convert_float_rtn(ULONG_MAX * one) < 0x1p64f", 1},
    {"", "convert_float_rtp(-16777219 * one)", -16777218},
    {"", "convert_float_rtz(1e300 * one) == FLT_MAX", 1},
    {"", "as_int(convert_float_rtp(1e-300 * one))", 1},
    // Subnormal numbers and NaNs
    {"", "isnan(acospi(as_double(-1L * one)))", 1},
    {"", "ldexp(0x1p-140f * one, 150)", 1024},
    {"", "as_int(ldexp((float2)one, -149).y)", 1},
    {"", "isnan(ldexp(-(double)NAN, one))", 1},
    {"", "hypot(-0x1.0000000000001p64 * one, -DBL_MAX) == DBL_MAX", 1},
    {"", "rootn(0x1p-140f * one, 2) == 0x1p-70f", 1},
    {"int q;", "as_int(remquo(0x1p-149f * one, 1.0f, &q))", 1},
    // Components
    {"int4 v = (int4)(1, 2, 3, 4) * one;", "digits(v.wzyx)", 4321},
    {"int4 v = (int4)(1, 2, 3, 4); v.xw = v.wx; v.s1 += 5;", "digits(v)", 4731},
    {"int4 v = (int4)(1, 2, 3, 4); v.hi *= 2; v.even = 0;", "digits(v)", 208},
    {"int8 v = (int8)(1, 2, 3, 4, 5, 6, 7, 8);", "digits(v.odd) + digits(v.hi)", 2468 + 5678},
    {"int16 v = 0; v.sFa = (int2)(3, 4);", "digits(v.hi.s7270)", 3430},
    {"int3 v = (int3)(1, 2, 3);", "digits((int4)(v.lo, v.hi.x, v.s2))", 1233},
    {"span s = {2, 5}; span *p = &s;", "p->xy * 10 + s.s0", 25},
    // Shifts
    {"", "1 << one + 32", 2},
    {"", "one << 33 << 1", 4},
    {"", "1L << 64 * one + 3", 8},
    {"", "-16 >> 33 * one", -8},
    {"", "(uchar)one << 9", 512},
    {"uint u = 256; u >>= 36 * one; u <<= one ? 33 : 0;", "u", 32},
    {"uchar2 v = (uchar2)(1, 3) << (uchar2)(9 * one);", "v.x * 10 + v.y", 26},
    {"int4 v = 1; v <<= (int4)(0, 1, 34, 3); v.lo <<= one;", "digits(v)", 2448},
    {"int a[1 << 2];", "sizeof a", 16},
    // Comparisons and conditions
    {"", "-digits((float4)(1, 5, 1, 5) < 2.0f * one)", 1010},
    {"", "((double2)(one) == 1.0).x", -1},
    {"", "sizeof(mask) * 10 + -mask.y", 161},
    {"", "-digits((int4)(0, 2, 0, 2) && (int4)(0, 0, one, one))", 1},
    {"", "-digits(!(int4)(0, 2, 0, one))", 1010},
    {"", "isnan(NAN * one) * 10 - isnan((float2)(NAN)).x", 11},
    {"", "select(1, 2, one) * 10 + select((int2)(1), (int2)(2), (int2)(one)).x", 21},
    {"", "any((int2)(one, 0)) * 100 + any((int2)(-one, 0)) * 10 + all((int2)(-one, 0))", 10},
    {"uchar a = 1, b = 2;", "clz(one ? a : b)", 31},
    {"char a = 1;", "sizeof(one ? a : a)", 4},
    {"global long *p = one ? 0 : out;", "p == 0", 1},
    {"", "one ? one > 1 ? 3 : 4 : 5", 4},
    {"", "as_int(as_float(one < 2))", 1},
    {"", "digits((int4)(2) * (one < 2))", 2222},
    // Integers
    {"", "abs(-one) - 2 > 0", 1},
    {"", "abs((char)(-128 * one))", 128},
    {"", "abs_diff(-5 * one, 7) - 13", 4294967295},
    {"", "max((uint)-one, 1u)", 4294967295},
    {"", "min(1L << 40, (long)one << 41)", 1099511627776},
    {"char c = -one; uchar u = 200;", "min(c, (char)5) + max(u, (uchar)7)", 199},
    {"", "digits(clamp((int4)(0, 3, 9, 5), 2 * one, 6))", 2365},
    {"char c = 200 * one;", "c", -56},
    {"", "'\\xff' * one + (int)sizeof('a')", 3},
    {"", "((ushort2)(65535 * one) * (ushort2)(65535)).x", 1},
    {"", "((char2)(100 * one) + (char2)(100)).x", -56},
    {"", "add_sat((uchar)200, (uchar)(100 * one)) + (long)sub_sat(INT_MIN, one)", 255 - 2147483648},
    {"", "sub_sat(1u, 2u * one) + add_sat(LONG_MAX, (long)one)", INT64_MAX},
    {"", "hadd(INT_MAX, INT_MAX * one) + rhadd(-3, -4 * one)", 2147483644},
    {"", "mul_hi(-one, 5) * 10 + (long)mul_hi(ULONG_MAX, 3UL * one)", -8},
    {"", "mad_hi(0x80000000u, 6u * one, 4u) + mad24(3, 4 * one, 5) + mul24(-2, one)", 22},
    {"", "rotate((uchar)0x81, (uchar)one) * 100 + rotate(1u, 33u * one)", 302},
    {"", "clz((ushort)one) * 100 + popcount((char)-one) + clz(0 * one)", 1540},
    {"", "upsample((char)-one, (uchar)2)", -254},
    {"", "bitselect(0x0f, 0xf0, 0x3c * one)", 0x33},
    // Conversions
    {"", "(int)(-2.7f * one)", -2},
    {"", "digits((int4)(convert_int(2.7f * one), convert_int_rte(2.5f * one), "
         "convert_int_rtp(2.1f * one), -convert_int_rtn(-2.1f * one)))", 2233},
    {"", "convert_uchar_sat(300.0f * one) + convert_uchar_sat(-5 * one)", 255},
    {"", "convert_int_sat(1e20f * one)", 2147483647},
    {"", "convert_char_sat(200u * one) + convert_short2_sat((long2)(-99999 * one)).y", -32641},
    {"", "as_uint(1.0f * one)", 0x3f800000},
    {"", "as_uchar4(0x01020304 * one).x", 4},
    // Layout
    {"", "sizeof(float3) * 100 + sizeof(char3) + sizeof(double3) * 10000", 321604},
    {"struct { char c; float3 v; short8 w; } s;", "sizeof s * 100 + (char *)&s.v - &s.c", 4816},
    {"struct { char c; int i __attribute__((aligned(32))); } s;", "sizeof s", 64},
    {"", "sizeof(long) + sizeof(size_t) + sizeof(ulong2)", 32},
    {"int a[7] = {9, 1, 2, 3, 9, 9, 9}; vstore3(vload3(0, a + 1).zyx, one, a);",
     "digits(vload4(0, a + 3))", 3219},
    {"union { float4 v; uint u[4]; } x; x.v = (float4)(0, one, 0, 0);", "x.u[1]", 0x3f800000},
    {"float a[] = {one, 2.5, 3};", "a[0] + a[1] * 2", 6},
    {"span s = {.xy = 3, .s0 = one}; s = (span){s.s0, s.xy};", "s.xy * 10 + s.s0", 13},
    // Names
    {"int class = 1, new = 2, this = 3, template = 4;", "digits((int4)(class, new, this, template))", 1234},
    {"int threadIdx = 1, warpSize = 2, y0 = 3, and = 4;", "threadIdx + warpSize + y0 + and", 10},
    {"", "norm(one) + sinf(one)", 30},
    {"int x[5]; { struct x { char c; } y; one = sizeof x; }", "one", 20},
    {"enum { first = 1 << 3, second };", "second + primes[one] + answer", 9 + 3 + 42},
    // Local memory and atomics
    {"local int *p = cells + 1; local int (*rows)[2] = (local int (*)[2])cells; *p = 7;",
     "rows[0][1] + *second_cell(cells)", 14},
    {"cells[0] = 5; atomic_inc(cells); atomic_inc(cells); atomic_dec(cells); atomic_sub(cells, 10);",
     "atomic_xchg(cells, 1)", -4},
    {"cells[0] = -1; atomic_max(cells, one); atomic_cmpxchg(cells, 1, 6); atomic_xor(cells, 3);",
     "cells[0]", 5},
    {"cells[0] = -1; atomic_min((local uint *)cells, 9u); atomic_and(cells, 3); atomic_or(cells, 4);",
     "cells[0]", 5},
    {"*slot = -5; atom_min(slot, -1L << 40); atom_add(slot, 1L);", "*slot", 1 - 1099511627776},
    // Floating point
    {"", "length((float2)(3e30f, 4e30f) * one) / 1e29f + 0.5f", 50},
    {"", "normalize((float3)(0, 3e-30f, 4e-30f) * one).z * 10 + 0.5f", 8},
    {"", "normalize((float2)(one - 1)).x == 0", 1},
    {"", "distance((double2)(1, 1), (double2)(4, 5 * one)) + dot((float4)(one), (float4)(2))", 13},
    {"", "digits(convert_int4(cross((float4)(1, 0, 0, 9), (float4)(0, one, 0, 9))))", 10},
    {"", "digits(convert_int4(step(2.0f, (float4)(1, 2, 3, one))))", 110},
    {"", "digits(convert_int4(ldexp((float4)(1, 2, 3, 4), one)))", 2468},
    {"float2 whole; float2 part = fract((float2)(-1.25f * one), &whole);", "part.x * 100 + whole.y", 73},
    {"int e; float i; float m = frexp(12.0f * one, &e) + modf(2.5f * one, &i);", "m * 100 + e + i", 131},
    {"", "as_uint(pow(1.0f, one)) - as_uint(max(1.0f, 0.5f)) + sizeof(M_PI_F) + sizeof(M_PI)", 12},
    {"", "fmax(NAN, 3.0f * one) + sign(-0.5f * one) + signbit(-0.0f * one)", 3},
};
// clang-format on

/// Kernel `traps(global long *out, int one)` stores each trap's value.
inline std::string traps_source() {
    std::string source = R"(
        #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
        #define MAKE(type, lanes) (type##lanes)
        typedef int4 vector;
        typedef vector quad;
        typedef struct span { int xy, s0; } span;
        __constant int4 table[] = {(int4)(1, 2, 3, 4), (int4)(5, 6, 7, 8)};
        const constant uchar primes[3] = {2, 3, 5};
        constant int answer = 42;
        int digits(int4 v) { return v.x * 1000 + v.y * 100 + v.z * 10 + v.w; }
        int norm(int x) { return 10 * x; }
        int sinf(int x) { return 20 * x; }
        local int *second_cell(local int cells[]) { return cells + 1; }
        kernel void traps(global long *restrict out, int unknown) {
            local int cells[4];
            const long2 mask = (double2)(unknown) > 0.0;
    )";
    for (std::size_t i = 0; i < traps.size(); ++i) {
        source += "{ int one = unknown; global long *slot = out + " + std::to_string(i) + "; " +
                  traps[i].setup + " *slot = " + traps[i].value + "; }\n";
    }
    return source + "}";
}

} // namespace het::samples
