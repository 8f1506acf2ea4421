// SPDX-License-Identifier: MIT
// The math, common, relational and geometric functions.

namespace __het {

#define __HET_REAL(name, parameters, value)                                                        \
    inline float name parameters(float) {                                                          \
        using T = float;                                                                           \
        return value;                                                                              \
    }                                                                                              \
    inline double name parameters(double) {                                                        \
        using T = double;                                                                          \
        return value;                                                                              \
    }                                                                                              \
    __HET_MAP(name)
#define __HET_X(T) (T x)
#define __HET_XY(T) (T x, T y)
#define __HET_XYZ(T) (T x, T y, T z)
#define __HET_XN(T) (T x, int n)

// CUDA overloads each of these names for float.
#define __HET_SAME1(name) __HET_REAL(name, __HET_X, ::name(x))
#define __HET_SAME2(name) __HET_REAL(name, __HET_XY, ::name(x, y))

#define __HET_FAST(name, parameters, value)                                                        \
    inline float native_##name parameters(float) { return value; }                                 \
    inline float half_##name parameters(float) { return value; }                                   \
    __HET_MAP(native_##name)                                                                       \
    __HET_MAP(half_##name)
#define __HET_FAST1(name) __HET_FAST(name, __HET_X, name(x))

#define __HET_RELATION(name, parameters, value)                                                    \
    inline int name parameters(float) { return (value) ? 1 : 0; }                                  \
    inline int name parameters(double) { return (value) ? 1 : 0; }                                 \
    __HET_LANEWISE(name, each_test)

template <class T> T fraction(T x, T *whole) {
    *whole = ::floor(x);
    const T below_one = ::nextafter(T(1), T(0));
    return x != x || x == 0 ? x
           : ::isinf(x)     ? ::copysign(T(0), x)
                            : ::fmin(x - ::floor(x), below_one);
}

template <class T> T power_of_positive(T x, T y) {
    const bool undefined =
        !(x >= 0) || y != y || (y == 0 && (x == 0 || ::isinf(x))) || (x == 1 && ::isinf(y));
    return undefined ? T(__het_user::NAN) : ::pow(::fabs(x), y);
}

template <class T> T smooth(T t) { return t * t * (3 - 2 * t); }

// clang-format off
__HET_SAME1(acos) __HET_SAME1(acosh) __HET_SAME1(asin) __HET_SAME1(asinh) __HET_SAME1(atan)
__HET_SAME1(atanh) __HET_SAME1(cbrt) __HET_SAME1(ceil) __HET_SAME1(cos) __HET_SAME1(cosh)
__HET_SAME1(cospi) __HET_SAME1(erf) __HET_SAME1(erfc) __HET_SAME1(exp) __HET_SAME1(exp2)
__HET_SAME1(exp10) __HET_SAME1(expm1) __HET_SAME1(fabs) __HET_SAME1(floor) __HET_SAME1(lgamma)
__HET_SAME1(log) __HET_SAME1(log2) __HET_SAME1(log10) __HET_SAME1(log1p) __HET_SAME1(logb)
__HET_SAME1(rint) __HET_SAME1(round) __HET_SAME1(rsqrt) __HET_SAME1(sin) __HET_SAME1(sinh)
__HET_SAME1(sinpi) __HET_SAME1(sqrt) __HET_SAME1(tan) __HET_SAME1(tanh) __HET_SAME1(tgamma)
__HET_SAME1(trunc)
__HET_SAME2(atan2) __HET_SAME2(copysign) __HET_SAME2(fdim) __HET_SAME2(fmax) __HET_SAME2(fmin)
__HET_SAME2(fmod) __HET_SAME2(hypot) __HET_SAME2(nextafter) __HET_SAME2(pow) __HET_SAME2(remainder)

__HET_REAL(acospi, __HET_X, acos(x) / T(__het_user::M_PI))
__HET_REAL(asinpi, __HET_X, asin(x) / T(__het_user::M_PI))
__HET_REAL(atanpi, __HET_X, atan(x) / T(__het_user::M_PI))
__HET_REAL(atan2pi, __HET_XY, atan2(x, y) / T(__het_user::M_PI))
__HET_REAL(degrees, __HET_X, x * T(180 / __het_user::M_PI))
__HET_REAL(radians, __HET_X, x * T(__het_user::M_PI / 180))
__HET_REAL(fma, __HET_XYZ, ::fma(x, y, z))
__HET_REAL(mad, __HET_XYZ, ::fma(x, y, z))
__HET_REAL(ldexp, __HET_XN, ::ldexp(x, n))
__HET_REAL(pown, __HET_XN, T(::pow(double(x), double(n))))
__HET_REAL(powr, __HET_XY, power_of_positive(x, y))
__HET_REAL(maxmag, __HET_XY, fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y))
__HET_REAL(minmag, __HET_XY, fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y))
__HET_REAL(min, __HET_XY, y < x ? y : x)
__HET_REAL(max, __HET_XY, x < y ? y : x)
__HET_REAL(clamp, __HET_XYZ, fmin(fmax(x, y), z))
__HET_REAL(mix, __HET_XYZ, x + (y - x) * z)
__HET_REAL(step, __HET_XY, y < x ? T(0) : T(1))
__HET_REAL(smoothstep, __HET_XYZ, smooth(clamp((z - x) / (y - x), T(0), T(1))))
__HET_REAL(sign, __HET_X, x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? x : T(0))

__HET_FAST1(cos) __HET_FAST1(exp) __HET_FAST1(exp2) __HET_FAST1(exp10) __HET_FAST1(log)
__HET_FAST1(log2) __HET_FAST1(log10) __HET_FAST1(rsqrt) __HET_FAST1(sin) __HET_FAST1(sqrt)
__HET_FAST1(tan) __HET_FAST(recip, __HET_X, 1 / x) __HET_FAST(divide, __HET_XY, x / y)
__HET_FAST(powr, __HET_XY, powr(x, y))

__HET_RELATION(isnan, __HET_X, x != x)
__HET_RELATION(isinf, __HET_X, ::isinf(x))
__HET_RELATION(isfinite, __HET_X, ::isfinite(x))
__HET_RELATION(isnormal, __HET_X,
               ::isfinite(x) && fabs(x) >= (sizeof x == 4 ? __het_user::FLT_MIN : __het_user::DBL_MIN))
__HET_RELATION(signbit, __HET_X, as<Signed<decltype(x)>>(x) < 0)
__HET_RELATION(isequal, __HET_XY, x == y) __HET_RELATION(isnotequal, __HET_XY, x != y)
__HET_RELATION(isgreater, __HET_XY, x > y) __HET_RELATION(isgreaterequal, __HET_XY, x >= y)
__HET_RELATION(isless, __HET_XY, x < y) __HET_RELATION(islessequal, __HET_XY, x <= y)
__HET_RELATION(islessgreater, __HET_XY, x < y || x > y)
__HET_RELATION(isordered, __HET_XY, x == x && y == y)
__HET_RELATION(isunordered, __HET_XY, x != x || y != y)
    // clang-format on

    template <class T, int N, Number Count>
    Vec<T, N> ldexp(Vec<T, N> x, Count n) {
    return ldexp(x, Vec<int, N>(int(n)));
}
template <class T, int N, Number Count> Vec<T, N> pown(Vec<T, N> x, Count n) {
    return pown(x, Vec<int, N>(int(n)));
}

// Those with a second result, which has elements of type Second.
#define __HET_TWO_RESULTS_FOR(T, name, Second, value)                                              \
    inline T name(T x, Second(T) * second) { return value; }                                       \
    template <int N> Vec<T, N> name(Wide<T, N> x, Vec<Second(T), N> *second) {                     \
        return generate<N>([&](int i) { return name(x[i], &(*second)[i]); });                      \
    }
#define __HET_TWO_RESULTS(...)                                                                     \
    __HET_TWO_RESULTS_FOR(float, __VA_ARGS__)                                                      \
    __HET_TWO_RESULTS_FOR(double, __VA_ARGS__)
#define __HET_ALIKE(T) T
#define __HET_INT(T) int

__HET_TWO_RESULTS(fract, __HET_ALIKE, fraction(x, second))
__HET_TWO_RESULTS(modf, __HET_ALIKE, ::modf(x, second))
__HET_TWO_RESULTS(frexp, __HET_INT, ::frexp(x, second))
__HET_TWO_RESULTS(sincos, __HET_ALIKE, (*second = cos(x), sin(x)))

template <class V>
concept Point = is_real<Element<V>> && lanes<V> <= 4;

template <class V, class F> Element<V> fold_lanes(V v, F f) {
    Element<V> result = lane(v, 0);
#pragma unroll
    for (int i = 1; i < lanes<V>; ++i) {
        result = f(result, lane(v, i));
    }
    return result;
}

template <Point V> Element<V> dot(V a, V b) {
    return fold_lanes(a * b, [](auto x, auto y) { return x + y; });
}

template <class T, int N>
    requires(N == 3 || N == 4)
Vec<T, N> cross(Vec<T, N> a, Vec<T, N> b) {
    return generate<N>([&](int i) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        return i == 3 ? T(0) : a[j] * b[k] - a[k] * b[j];
    });
}

/// The squares may overflow or underflow where the length doesn't.
template <Point V> Element<V> length(V v) {
    const auto square = dot(v, v);
    if (isnormal(square * square)) {
        return sqrt(square);
    }
    return fold_lanes(fabs(v), [](auto x, auto y) { return hypot(x, y); });
}

template <Point V> V normalize(V v) {
    using T = Element<V>;
    const T square = dot(v, v);
    if (!isnormal(square * square) && square == square) {
        const T most = fold_lanes(fabs(v), [](T x, T y) { return fmax(x, y); });
        if (most == 0) {
            return v;
        }
        v = generate<lanes<V>>([&](int i) {
            const T x = lane(v, i);
            return isinf(x) ? copysign(T(1), x) : x / most;
        });
    }
    return v * rsqrt(dot(v, v));
}

template <Point V> Element<V> distance(V a, V b) { return length(a - b); }
template <Point V> Element<V> fast_length(V v) { return sqrt(dot(v, v)); }
template <Point V> Element<V> fast_distance(V a, V b) { return fast_length(a - b); }
template <Point V> V fast_normalize(V v) { return normalize(v); }

} // namespace __het
