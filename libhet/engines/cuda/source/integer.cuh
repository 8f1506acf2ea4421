// SPDX-License-Identifier: MIT
// The integer functions and those that select. Scalars get the same overloads as in OpenCL C, and
// no templates, so that arguments of mixed types pick the same one.

namespace __het {

template <class T> T high_product(T a, T b) {
    if constexpr (sizeof(T) < sizeof(long)) {
        return T((ulong(a) * ulong(b)) >> 8 * sizeof(T));
    } else {
        return is_signed<T> ? T(__mul64hi(a, b)) : T(__umul64hi(a, b));
    }
}

template <class T> T rotated(T value, T count) {
    const ulong bits = Unsigned<T>(value);
    const int mask = 8 * sizeof(T) - 1;
    return T(bits << (count & mask) | bits >> (-ulong(count) & mask));
}

template <class T> T saturated_sum(T a, T b) {
    return b > 0 && a > largest<T> - b    ? largest<T>
           : b < 0 && a < smallest<T> - b ? smallest<T>
                                          : T(a + b);
}

template <class T> T saturated_difference(T a, T b) {
    return b > 0 && a < smallest<T> + b  ? smallest<T>
           : b < 0 && a > largest<T> + b ? largest<T>
                                         : T(a - b);
}

#define __HET_SELECT(T)                                                                            \
    inline T select(T a, T b, Signed<T> c) { return c ? b : a; }                                   \
    inline T select(T a, T b, Unsigned<T> c) { return c ? b : a; }                                 \
    inline T bitselect(T a, T b, T c) {                                                            \
        using U = Unsigned<T>;                                                                     \
        return as<T>(U((as<U>(a) & ~as<U>(c)) | (as<U>(b) & as<U>(c))));                           \
    }

#define __HET_INTEGER_FUNCTIONS(T, U)                                                              \
    inline U abs(T a) { return a < 0 ? U(-U(a)) : U(a); }                                          \
    inline U abs_diff(T a, T b) { return a > b ? U(U(a) - U(b)) : U(U(b) - U(a)); }                \
    inline T add_sat(T a, T b) { return saturated_sum(a, b); }                                     \
    inline T sub_sat(T a, T b) { return saturated_difference(a, b); }                              \
    inline T hadd(T a, T b) { return (a >> 1) + (b >> 1) + (a & b & 1); }                          \
    inline T rhadd(T a, T b) { return (a >> 1) + (b >> 1) + ((a | b) & 1); }                       \
    inline T min(T a, T b) { return b < a ? b : a; }                                               \
    inline T max(T a, T b) { return a < b ? b : a; }                                               \
    inline T clamp(T a, T low, T high) { return min(max(a, low), high); }                          \
    inline T clz(T a) { return __clzll(U(a)) - (64 - 8 * sizeof a); }                              \
    inline T popcount(T a) { return __popcll(U(a)); }                                              \
    inline T mul_hi(T a, T b) { return high_product(a, b); }                                       \
    inline T mad_hi(T a, T b, T c) { return U(high_product(a, b)) + U(c); }                        \
    inline T rotate(T a, T count) { return rotated(a, count); }                                    \
    __HET_SELECT(T)

#define __HET_SIGNED_AND_UNSIGNED(S, U)                                                            \
    __HET_INTEGER_FUNCTIONS(S, U)                                                                  \
    __HET_INTEGER_FUNCTIONS(U, U)                                                                  \
    inline int any(S a) { return a < 0; }                                                          \
    inline int all(S a) { return a < 0; }

#define __HET_UPSAMPLE(T, Twice)                                                                   \
    inline Twice upsample(T high, Unsigned<T> low) { return Twice(high) << 8 * sizeof low | low; }

#define __HET_24_BITS(T)                                                                           \
    inline T mul24(T a, T b) { return uint(a) * uint(b); }                                         \
    inline T mad24(T a, T b, T c) { return uint(a) * uint(b) + uint(c); }

// clang-format off
__HET_SIGNED_AND_UNSIGNED(schar, uchar) __HET_SIGNED_AND_UNSIGNED(short, ushort)
__HET_SIGNED_AND_UNSIGNED(int, uint) __HET_SIGNED_AND_UNSIGNED(long, ulong)
__HET_SELECT(float) __HET_SELECT(double) __HET_24_BITS(int) __HET_24_BITS(uint)
__HET_UPSAMPLE(schar, short) __HET_UPSAMPLE(uchar, ushort) __HET_UPSAMPLE(short, int)
__HET_UPSAMPLE(ushort, uint) __HET_UPSAMPLE(int, long) __HET_UPSAMPLE(uint, ulong)

#define __HET_MAP(name) __HET_LANEWISE(name, each_lane)
__HET_MAP(abs) __HET_MAP(abs_diff) __HET_MAP(add_sat) __HET_MAP(sub_sat) __HET_MAP(hadd)
__HET_MAP(rhadd) __HET_MAP(clz) __HET_MAP(popcount) __HET_MAP(mul_hi) __HET_MAP(mad_hi)
__HET_MAP(rotate) __HET_MAP(upsample) __HET_MAP(mul24) __HET_MAP(mad24) __HET_MAP(bitselect)
    // clang-format on

    inline int dot_4x8packed_ss_int(uint a, uint b) {
    return __dp4a(int(a), int(b), 0);
}

/// Unlike a scalar, a lane of a condition counts as true by its top bit.
template <Operand A, Operand B, class T, int N> auto select(A a, B b, Vec<T, N> c) {
    using V = FirstVector<A, B>;
    static_assert(sizeof(V) == sizeof c && lanes<V> == N && !is_real<T>,
                  "the condition's type doesn't match");
    return generate<N>(
        [&](int i) { return Signed<T>(c[i]) < 0 ? lane_for<V>(b, i) : lane_for<V>(a, i); });
}

template <class T, int N> int any(Vec<T, N> a) {
    int found = 0;
#pragma unroll
    for (int i = 0; i < N; ++i) {
        found |= any(a[i]);
    }
    return found;
}

template <class T, int N> int all(Vec<T, N> a) { return !any(~a); }

} // namespace __het
