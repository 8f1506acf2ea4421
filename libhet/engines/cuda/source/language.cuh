// SPDX-License-Identifier: MIT
// The expressions that C++ would evaluate differently, and the names that user code sees.

namespace __het {

/// C promotes the second and third operands of ?:, which C++ doesn't if their types are equal.
template <class T> constexpr auto promote(T value) {
    if constexpr (Number<T>) {
        return +value;
    } else {
        return value;
    }
}

/// The count is taken modulo the width of the left operand, after promotion if that is a scalar.
template <bool Left, class A, class B> constexpr auto shifted(A a, B b) {
    static_assert(lanes<B> == 1 || lanes<B> == lanes<A>, "the vectors differ in length");
    const auto value = promote(a);
    return generate<lanes<A>>([&](int i) {
        using T = decltype(lane(value, i));
        const int count = lane(b, i) & (8 * sizeof(T) - 1);
        return T(Left ? lane(value, i) << count : lane(value, i) >> count);
    });
}

// `a << b` is translated to `a << Shift() << b`, and `a <<= b` to `a <<= Shift() = b`. Either keeps
// the operator's precedence, so the translation needn't know where the operands end.
template <class T> struct Shifting {
    T value;
};
struct Shift {
    template <Operand B> constexpr Shifting<B> operator=(B count) const { return {count}; }
};

#define __HET_SHIFT(op, left)                                                                      \
    template <Operand A> constexpr Shifting<A> operator op(A a, Shift) { return {a}; }             \
    template <class A, Operand B> constexpr auto operator op(Shifting<A> a, B b) {                 \
        return shifted<left>(a.value, b);                                                          \
    }                                                                                              \
    template <class A, class B> constexpr auto operator op## = (A & a, Shifting<B> b) {            \
        const auto old = a;                                                                        \
        const decltype(old) result = shifted<left>(old, b.value);                                  \
        a = result;                                                                                \
        return result;                                                                             \
    }                                                                                              \
    template <class V, class S, class B> auto operator op## = (Place<V, S> && a, Shifting<B> b) {  \
        return a.update([&](auto old) { return shifted<left>(old, b.value); });                    \
    }
__HET_SHIFT(<<, true)
__HET_SHIFT(>>, false)

extern __shared__ __align__(128) char local_arguments[];

struct AnyPointer {
    void *address;
    template <class T> operator T *() const { return static_cast<T *>(address); }
};

} // namespace __het

inline __het::AnyPointer __het_local_argument(unsigned offset) {
    return {__het::local_arguments + offset};
}

// The user's code goes here too, where these names hide CUDA's.
namespace __het_user {

using __het::uchar;
using __het::uint;
using __het::ulong;
using __het::ushort;
using size_t = ulong;
using uintptr_t = ulong;
using ptrdiff_t = long;
using intptr_t = long;
using cl_mem_fence_flags = uint;

#define __HET_VECTORS(name, T)                                                                     \
    using name##2 = __het::Vec<T, 2>;                                                              \
    using name##3 = __het::Vec<T, 3>;                                                              \
    using name##4 = __het::Vec<T, 4>;                                                              \
    using name##8 = __het::Vec<T, 8>;                                                              \
    using name##16 = __het::Vec<T, 16>;
// clang-format off
__HET_VECTORS(char, signed char) __HET_VECTORS(uchar, uchar) __HET_VECTORS(short, short)
__HET_VECTORS(ushort, ushort) __HET_VECTORS(int, int) __HET_VECTORS(uint, uint)
__HET_VECTORS(long, long) __HET_VECTORS(ulong, ulong) __HET_VECTORS(float, float)
__HET_VECTORS(double, double)

#define __HET_CONSTANT(name, value) constexpr double name = value; constexpr float name##_F = value;
__HET_CONSTANT(M_E, 2.71828182845904523536) __HET_CONSTANT(M_LOG2E, 1.44269504088896340736)
__HET_CONSTANT(M_LOG10E, 0.434294481903251827651) __HET_CONSTANT(M_LN2, 0.693147180559945309417)
__HET_CONSTANT(M_LN10, 2.30258509299404568402) __HET_CONSTANT(M_PI, 3.14159265358979323846)
__HET_CONSTANT(M_PI_2, M_PI / 2) __HET_CONSTANT(M_PI_4, M_PI / 4)
__HET_CONSTANT(M_1_PI, 0.318309886183790671538) __HET_CONSTANT(M_2_PI, 2 * M_1_PI)
__HET_CONSTANT(M_2_SQRTPI, 1.12837916709551257390) __HET_CONSTANT(M_SQRT2, 1.41421356237309504880)
__HET_CONSTANT(M_SQRT1_2, M_SQRT2 / 2)
    // clang-format on

    constexpr float FLT_MAX = 0x1.fffffep127f,
                    FLT_MIN = 0x1p-126f, FLT_EPSILON = 0x1p-23f;
constexpr double DBL_MAX = 0x1.fffffffffffffp1023, DBL_MIN = 0x1p-1022, DBL_EPSILON = 0x1p-52;
constexpr float MAXFLOAT = FLT_MAX;
constexpr float INFINITY = __builtin_bit_cast(float, 0x7f800000), HUGE_VALF = INFINITY;
constexpr float NAN = __builtin_bit_cast(float, 0x7fffffff);
constexpr double HUGE_VAL = INFINITY;
constexpr int CLK_LOCAL_MEM_FENCE = 1, CLK_GLOBAL_MEM_FENCE = 2;

} // namespace __het_user
