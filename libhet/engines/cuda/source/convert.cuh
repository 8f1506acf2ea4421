// SPDX-License-Identifier: MIT
// convert_T, as_T, vloadN and vstoreN, whose names the translation makes template arguments of.

namespace __het {

template <class T> constexpr T largest = Unsigned<T>(-1) >> (is_signed<T> ? 1 : 0);
template <class T> constexpr T smallest = is_signed<T> ? T(-largest<T> - 1) : 0;

template <class T, class S> T saturate(S x) {
    if constexpr (is_real<S>) {
        return x != x                ? T(0)
               : x <= S(smallest<T>) ? smallest<T>
               : x >= S(largest<T>)  ? largest<T>
                                     : T(x);
    } else if (x < 0) {
        return long(x) < long(smallest<T>) ? smallest<T> : T(x);
    } else {
        return ulong(x) > ulong(largest<T>) ? largest<T> : T(x);
    }
}

/// `Rounding` is the last letter of _rte, _rtz, _rtp or _rtn, or 0.
template <class To, bool Saturate, char Rounding, Operand From> To convert(From from) {
    using T = Element<To>;
    static_assert(lanes<To> == lanes<From>, "the vectors differ in length");
    static_assert(!is_real<T> || (!Saturate && (Rounding == 0 || Rounding == 'e')),
                  "conversions to floating point round only to nearest on CUDA");
    return generate<lanes<To>>([&](int i) {
        auto x = promote(lane(from, i));
        if constexpr (is_real<decltype(x)> && !is_real<T>) {
            x = Rounding == 'e'   ? ::rint(x)
                : Rounding == 'p' ? ::ceil(x)
                : Rounding == 'n' ? ::floor(x)
                                  : x;
        }
        if constexpr (Saturate) {
            return saturate<T>(x);
        } else {
            return T(x);
        }
    });
}

template <class To, Operand From> To as(From from) {
    if constexpr (is_same<From, bool>) {
        return as<To>(int(from));
    } else {
        static_assert(sizeof(To) == sizeof(From), "the types differ in size");
        To to;
        memcpy(&to, &from, sizeof to);
        return to;
    }
}

template <int N, Number T> Vec<T, N> vload(ulong offset, const T *p) {
    return generate<N>([&](int i) { return p[offset * N + i]; });
}

template <int N, Number T> void vstore(Wide<T, N> value, ulong offset, T *p) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
        p[offset * N + i] = value[i];
    }
}

} // namespace __het
