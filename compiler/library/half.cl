// SPDX-License-Identifier: MIT
// The built-in functions of cl_khr_fp16, which compute in float.
#include "widths.cl"

// Conversions

#define WIDEN_SCALAR(N, unused)                                                                    \
    static BUILTIN float wide(half x) { return x; }                                                \
    static BUILTIN half narrow(float x) { return x; }
#define WIDEN(N, unused)                                                                           \
    static BUILTIN float##N wide(half##N x) { return __builtin_convertvector(x, float##N); }       \
    static BUILTIN half##N narrow(float##N x) { return __builtin_convertvector(x, half##N); }

WIDEN_SCALAR(, )
VECTOR_WIDTHS(WIDEN, )

#define ROUNDINGS(X, ...)                                                                          \
    X(, __VA_ARGS__) X(_rte, __VA_ARGS__) X(_rtz, __VA_ARGS__) X(_rtp, __VA_ARGS__)                \
    X(_rtn, __VA_ARGS__)

#define FROM_HALF(rounding, N, T, saturation)                                                      \
    BUILTIN T##N convert_##T##N##saturation##rounding(half##N x) {                                 \
        return convert_##T##N##saturation##rounding(wide(x));                                      \
    }
#define TO_HALF_VECTOR(N, T, rounding)                                                             \
    BUILTIN half##N convert_half##N##rounding(T##N x)                                              \
        BY_ELEMENT(half, N, convert_half##rounding(x[i]))
// A double holds every integer exactly that isn't far beyond the largest half.
#define TO_HALF(rounding, T, Exact)                                                                \
    BUILTIN half convert_half##rounding(T x) {                                                     \
        half result;                                                                               \
        vstore_half##rounding((Exact)x, 0, &result);                                               \
        return result;                                                                             \
    }                                                                                              \
    VECTOR_WIDTHS(TO_HALF_VECTOR, T, rounding)
#define FROM_HALF_TO(N, T, saturation) ROUNDINGS(FROM_HALF, N, T, saturation)
#define CONVERSIONS(T, Exact) ALL_WIDTHS(FROM_HALF_TO, T, ) ROUNDINGS(TO_HALF, T, Exact)
#define SATURATED(T, unused) ALL_WIDTHS(FROM_HALF_TO, T, _sat)

INTEGER_TYPES(CONVERSIONS, double)
INTEGER_TYPES(SATURATED)
CONVERSIONS(float, float)
CONVERSIONS(double, double)
ROUNDINGS(TO_HALF, half, float)

// Math

#define HALF_1(N, name) BUILTIN half##N name(half##N x) { return narrow(name(wide(x))); }
#define HALF_2(N, name)                                                                            \
    BUILTIN half##N name(half##N x, half##N y) { return narrow(name(wide(x), wide(y))); }
#define HALF_3(N, name)                                                                            \
    BUILTIN half##N name(half##N x, half##N y, half##N z) {                                        \
        return narrow(name(wide(x), wide(y), wide(z)));                                            \
    }
#define WITH_INT(N, name)                                                                          \
    BUILTIN half##N name(half##N x, int##N n) { return narrow(name(wide(x), n)); }
#define F1(name) ALL_WIDTHS(HALF_1, name)
#define F2(name) ALL_WIDTHS(HALF_2, name)
#define F3(name) ALL_WIDTHS(HALF_3, name)

F1(acos) F1(acosh) F1(acospi) F1(asin) F1(asinh) F1(asinpi) F1(atan) F1(atanh) F1(atanpi) F1(cbrt)
F1(ceil) F1(cos) F1(cosh) F1(cospi) F1(degrees) F1(erf) F1(erfc) F1(exp) F1(exp2) F1(exp10)
F1(expm1) F1(fabs) F1(floor) F1(lgamma) F1(log) F1(log2) F1(log10) F1(log1p) F1(logb) F1(radians)
F1(rint) F1(round) F1(rsqrt) F1(sign) F1(sin) F1(sinh) F1(sinpi) F1(sqrt) F1(tan) F1(tanh)
F1(tanpi) F1(tgamma) F1(trunc)
F2(atan2) F2(atan2pi) F2(copysign) F2(fdim) F2(fmax) F2(fmin) F2(fmod) F2(hypot) F2(max) F2(maxmag)
F2(min) F2(minmag) F2(pow) F2(powr) F2(remainder) F2(step)
F3(clamp) F3(fma) F3(mad) F3(mix) F3(smoothstep)
ALL_WIDTHS(WITH_INT, ldexp)
ALL_WIDTHS(WITH_INT, pown)
ALL_WIDTHS(WITH_INT, rootn)

BUILTIN half nextafter(half x, half y) {
    if (x != x || y != y || x == y) {
        return x != x ? x : y;
    }
    const short away = (x < y) == (x > 0) ? 1 : -1;
    return as_half((short)(x == 0 ? (y < 0 ? 0x8001 : 1) : as_short(x) + away));
}
VECTOR_WIDTHS(VECTOR_2, half, nextafter)

#define WITH_SCALARS(N, unused)                                                                    \
    BUILTIN half##N fmax(half##N x, half y) { return fmax(x, (half##N)y); }                        \
    BUILTIN half##N fmin(half##N x, half y) { return fmin(x, (half##N)y); }                        \
    BUILTIN half##N max(half##N x, half y) { return max(x, (half##N)y); }                          \
    BUILTIN half##N min(half##N x, half y) { return min(x, (half##N)y); }                          \
    BUILTIN half##N ldexp(half##N x, int n) { return ldexp(x, (int##N)n); }                        \
    BUILTIN half##N step(half x, half##N y) { return step((half##N)x, y); }                        \
    BUILTIN half##N mix(half##N x, half##N y, half z) { return mix(x, y, (half##N)z); }            \
    BUILTIN half##N clamp(half##N x, half y, half z) { return clamp(x, (half##N)y, (half##N)z); }  \
    BUILTIN half##N smoothstep(half x, half y, half##N z) {                                        \
        return smoothstep((half##N)x, (half##N)y, z);                                              \
    }

VECTOR_WIDTHS(WITH_SCALARS, )

#define SECOND_RESULT(N, space, name, limit)                                                       \
    BUILTIN half##N name(half##N x, space half##N *second) {                                       \
        float##N other;                                                                            \
        const float##N first = name(wide(x), &other);                                              \
        *second = narrow(other);                                                                   \
        return narrow(min(first, limit));                                                          \
    }
#define INT_RESULT(N, space, name)                                                                 \
    BUILTIN half##N name(half##N x, space int##N *second) { return narrow(name(wide(x), second)); }
#define WITH_POINTERS(N, space)                                                                    \
    SECOND_RESULT(N, space, fract, (float##N)0x1.ffcp-1f)                                          \
    SECOND_RESULT(N, space, modf, first)                                                           \
    SECOND_RESULT(N, space, sincos, first)                                                         \
    INT_RESULT(N, space, frexp)                                                                    \
    INT_RESULT(N, space, lgamma_r)                                                                 \
    BUILTIN half##N remquo(half##N x, half##N y, space int##N *quotient) {                         \
        return narrow(remquo(wide(x), wide(y), quotient));                                         \
    }

ALL_WIDTHS(WITH_POINTERS, private)
ALL_WIDTHS(WITH_POINTERS, local)
ALL_WIDTHS(WITH_POINTERS, global)

#define GEOMETRY(N)                                                                                \
    HALF_1(N, normalize)                                                                           \
    BUILTIN half length(half##N x) { return length(wide(x)); }                                     \
    BUILTIN half dot(half##N x, half##N y) { return dot(wide(x), wide(y)); }                       \
    BUILTIN half distance(half##N x, half##N y) { return distance(wide(x), wide(y)); }

GEOMETRY() GEOMETRY(2) GEOMETRY(3) GEOMETRY(4)
HALF_2(3, cross) HALF_2(4, cross)

// Relations and selections

#define RELATION_VECTOR(N, name, parameters, arguments)                                            \
    BUILTIN short##N name parameters(N) BY_ELEMENT(short, N, -name arguments)
#define OF_X(N) (half##N x)
#define OF_X_AND_Y(N) (half##N x, half##N y)
#define TEST(name, value)                                                                          \
    BUILTIN int name(half x) { return value; }                                                     \
    VECTOR_WIDTHS(RELATION_VECTOR, name, OF_X, (x[i]))
#define RELATION(name)                                                                             \
    BUILTIN int name(half x, half y) { return name(wide(x), wide(y)); }                            \
    VECTOR_WIDTHS(RELATION_VECTOR, name, OF_X_AND_Y, (x[i], y[i]))

TEST(isfinite, isfinite(wide(x)))
TEST(isinf, isinf(wide(x)))
TEST(isnan, x != x)
TEST(isnormal, isfinite(x) && fabs(x) >= HALF_MIN)
TEST(signbit, as_short(x) < 0)
RELATION(isequal) RELATION(isnotequal) RELATION(isgreater) RELATION(isgreaterequal)
RELATION(isless) RELATION(islessequal) RELATION(islessgreater) RELATION(isordered)
RELATION(isunordered)

#define SELECT(N, Mask)                                                                            \
    BUILTIN half##N select(half##N x, half##N y, Mask##N z) {                                      \
        return as_half##N(select(as_short##N(x), as_short##N(y), z));                              \
    }
#define ON_BITS(N, unused)                                                                         \
    SELECT(N, short)                                                                               \
    SELECT(N, ushort)                                                                              \
    BUILTIN half##N bitselect(half##N x, half##N y, half##N z) {                                   \
        return as_half##N(bitselect(as_short##N(x), as_short##N(y), as_short##N(z)));              \
    }                                                                                              \
    BUILTIN half##N nan(ushort##N code) { return as_half##N((ushort##N)(code | (ushort)0x7e00)); } \
    BUILTIN int##N ilogb(half##N x) { return ilogb(wide(x)); }

ALL_WIDTHS(ON_BITS, )

#define SHUFFLES(N, M)                                                                             \
    BUILTIN half##N shuffle(half##M x, ushort##N mask) {                                           \
        return as_half##N(shuffle(as_short##M(x), mask));                                          \
    }                                                                                              \
    BUILTIN half##N shuffle2(half##M x, half##M y, ushort##N mask) {                               \
        return as_half##N(shuffle2(as_short##M(x), as_short##M(y), mask));                         \
    }
#define SHUFFLES_TO(N) SHUFFLES(N, 2) SHUFFLES(N, 4) SHUFFLES(N, 8) SHUFFLES(N, 16)

SHUFFLES_TO(2) SHUFFLES_TO(4) SHUFFLES_TO(8) SHUFFLES_TO(16)

// Loads and stores

#define LOAD(N, space)                                                                             \
    BUILTIN half##N vload##N(size_t offset, const space half *p) {                                 \
        return as_half##N(vload##N(offset, (const space short *)p));                               \
    }
#define LOAD_AND_STORE(N, space)                                                                   \
    LOAD(N, space)                                                                                 \
    BUILTIN void vstore##N(half##N x, size_t offset, space half *p) {                              \
        vstore##N(as_short##N(x), offset, (space short *)p);                                       \
    }

VECTOR_WIDTHS(LOAD, constant)
VECTOR_WIDTHS(LOAD_AND_STORE, private)
VECTOR_WIDTHS(LOAD_AND_STORE, local)
VECTOR_WIDTHS(LOAD_AND_STORE, global)
