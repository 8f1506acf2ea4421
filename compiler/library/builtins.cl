// SPDX-License-Identifier: MIT
// The built-in functions that het defines itself; libclc has the others. These depend on the device,
// are missing from libclc, or are common enough to be worth not loading it for.
//
// Functions that start with __het_ are defined by each back end; see ir/primitives.hpp.
#include "widths.cl"

#define PURE __attribute__((const))

// Work-items

PURE size_t __het_global_id(uint);
PURE size_t __het_global_offset(uint);

BUILTIN size_t get_global_id(uint dim) {
    const size_t x = __het_global_id(0) + __het_global_offset(0);
    const size_t y = __het_global_id(1) + __het_global_offset(1);
    const size_t z = __het_global_id(2) + __het_global_offset(2);
    return dim == 0 ? x : dim == 1 ? y : dim == 2 ? z : 0;
}

#define PER_DIMENSION(name, beyond)                                                                \
    PURE size_t __het_##name(uint);                                                                \
    BUILTIN size_t get_##name(uint dim) {                                                          \
        const size_t x = __het_##name(0), y = __het_##name(1), z = __het_##name(2);                \
        return dim == 0 ? x : dim == 1 ? y : dim == 2 ? z : beyond;                                \
    }

PER_DIMENSION(global_offset, 0)
PER_DIMENSION(group_id, 0)
PER_DIMENSION(local_id, 0)
PER_DIMENSION(global_size, 1)
PER_DIMENSION(local_size, 1)

PURE uint __het_work_dim(void);
BUILTIN uint get_work_dim(void) { return __het_work_dim(); }
BUILTIN size_t get_num_groups(uint dim) { return get_global_size(dim) / get_local_size(dim); }

// Synchronisation

void __het_barrier(void);
void __het_fence(void);
BUILTIN void barrier(cl_mem_fence_flags flags) { __het_barrier(); }
BUILTIN void mem_fence(cl_mem_fence_flags flags) { __het_fence(); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { __het_fence(); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { __het_fence(); }

#define ATOMIC(T, space, name, call)                                                               \
    BUILTIN T name(volatile space T *p, T value) { return call((space T *)p, value); }
#define ATOMICS(T, space, prefix)                                                                  \
    ATOMIC(T, space, prefix##_add, __sync_fetch_and_add)                                           \
    ATOMIC(T, space, prefix##_sub, __sync_fetch_and_sub)                                           \
    ATOMIC(T, space, prefix##_and, __sync_fetch_and_and)                                           \
    ATOMIC(T, space, prefix##_or, __sync_fetch_and_or)                                             \
    ATOMIC(T, space, prefix##_xor, __sync_fetch_and_xor)                                           \
    ATOMIC(T, space, prefix##_xchg, __sync_swap)                                                   \
    BUILTIN T prefix##_inc(volatile space T *p) { return prefix##_add(p, (T)1); }                  \
    BUILTIN T prefix##_dec(volatile space T *p) { return prefix##_add(p, (T)-1); }                 \
    BUILTIN T prefix##_cmpxchg(volatile space T *p, T expected, T value) {                         \
        return __sync_val_compare_and_swap((space T *)p, expected, value);                         \
    }
#define EXTREME(T, space, name)                                                                    \
    BUILTIN T atom_##name(volatile space T *p, T value) {                                          \
        T seen = *p, expected;                                                                     \
        do {                                                                                       \
            expected = seen;                                                                       \
            seen = atom_cmpxchg(p, expected, name(expected, value));                               \
        } while (seen != expected);                                                                \
        return seen;                                                                               \
    }
#define ATOMICS_IN(space)                                                                          \
    ATOMICS(int, space, atomic) ATOMICS(uint, space, atomic)                                       \
    ATOMICS(int, space, atom) ATOMICS(uint, space, atom)                                           \
    ATOMICS(long, space, atom) ATOMICS(ulong, space, atom)                                         \
    EXTREME(long, space, min) EXTREME(ulong, space, min)                                           \
    EXTREME(long, space, max) EXTREME(ulong, space, max)

ATOMICS_IN(global)
ATOMICS_IN(local)

// Copies between global and local memory. The group's work-items share each copy and do it at once,
// so that waiting for it is a barrier.

static size_t local_index(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
           get_local_id(0);
}

static size_t group_items(void) {
    return get_local_size(0) * get_local_size(1) * get_local_size(2);
}

#define GROUP_COPY(T, to_space, from_space, to_stride, from_stride)                                \
    BUILTIN event_t async_work_group_strided_copy(to_space T *to, const from_space T *from,        \
                                                  size_t count, size_t stride, event_t event) {    \
        _Pragma("nounroll") for (size_t i = local_index(); i < count; i += group_items()) {        \
            to[i * to_stride] = from[i * from_stride];                                             \
        }                                                                                          \
        return event;                                                                              \
    }                                                                                              \
    BUILTIN event_t async_work_group_copy(to_space T *to, const from_space T *from, size_t count,  \
                                          event_t event) {                                         \
        return async_work_group_strided_copy(to, from, count, 1, event);                           \
    }
#define COPIES(N, T)                                                                               \
    GROUP_COPY(T##N, local, global, 1, stride)                                                     \
    GROUP_COPY(T##N, global, local, stride, 1)                                                     \
    BUILTIN void prefetch(const global T##N *p, size_t count) {}
#define COPIES_OF(T, unused) ALL_WIDTHS(COPIES, T)

INTEGER_TYPES(COPIES_OF)
COPIES_OF(half, )
COPIES_OF(float, )
COPIES_OF(double, )

BUILTIN void wait_group_events(int count, event_t *events) { __het_barrier(); }

// Integers

#define ORDERING(T, unused)                                                                        \
    BUILTIN T min(T x, T y) { return y < x ? y : x; }                                              \
    BUILTIN T max(T x, T y) { return x < y ? y : x; }                                              \
    BUILTIN T clamp(T x, T low, T high) { return min(max(x, low), high); }
#define MAD_HI(N, T)                                                                               \
    BUILTIN T##N mad_hi(T##N x, T##N y, T##N z) { return mul_hi(x, y) + z; }
#define MAD_HI_OF(T, unused) ALL_WIDTHS(MAD_HI, T)

INTEGER_TYPES(ORDERING)
INTEGER_TYPES(MAD_HI_OF)

// OpenCL leaves the result open for operands of over 24 bits.
FUNCTION_2(int, mul24, x * y)
FUNCTION_2(uint, mul24, x * y)
FUNCTION_3(int, mad24, x * y + z)
FUNCTION_3(uint, mad24, x * y + z)

PURE int __het_dot4(uint, uint);
BUILTIN int dot_4x8packed_ss_int(uint x, uint y) { return __het_dot4(x, y); }

// Math

#define INSTRUCTION_1(name)                                                                        \
    FUNCTION_1(float, name, __builtin_##name##f(x))                                                \
    FUNCTION_1(double, name, __builtin_##name(x))
#define INSTRUCTION_2(name)                                                                        \
    FUNCTION_2(float, name, __builtin_##name##f(x, y))                                             \
    FUNCTION_2(double, name, __builtin_##name(x, y))

INSTRUCTION_1(ceil)
INSTRUCTION_1(fabs)
INSTRUCTION_1(floor)
INSTRUCTION_1(rint)
INSTRUCTION_1(sqrt)
INSTRUCTION_1(trunc)
INSTRUCTION_2(copysign)
INSTRUCTION_2(fmax)
INSTRUCTION_2(fmin)
FUNCTION_3(float, fma, __builtin_fmaf(x, y, z))
FUNCTION_3(double, fma, __builtin_fma(x, y, z))
FUNCTION_3(float, mad, x * y + z)
FUNCTION_3(double, mad, x * y + z)
ORDERING(float, )
ORDERING(double, )

// These are the C library's functions on the CPU, and libdevice's on CUDA.
#define LIBRARY_1(name)                                                                            \
    PURE float __het_math_##name##f(float);                                                        \
    PURE double __het_math_##name(double);                                                         \
    FUNCTION_1(float, name, __het_math_##name##f(x))                                               \
    FUNCTION_1(double, name, __het_math_##name(x))
#define LIBRARY_2(name)                                                                            \
    PURE float __het_math_##name##f(float, float);                                                 \
    PURE double __het_math_##name(double, double);                                                 \
    FUNCTION_2(float, name, __het_math_##name##f(x, y))                                            \
    FUNCTION_2(double, name, __het_math_##name(x, y))

LIBRARY_1(acos) LIBRARY_1(acosh) LIBRARY_1(asin) LIBRARY_1(asinh) LIBRARY_1(atan) LIBRARY_1(atanh)
LIBRARY_1(cbrt) LIBRARY_1(cos) LIBRARY_1(cosh) LIBRARY_1(erf) LIBRARY_1(erfc) LIBRARY_1(exp)
LIBRARY_1(exp2) LIBRARY_1(exp10) LIBRARY_1(expm1) LIBRARY_1(log) LIBRARY_1(log2) LIBRARY_1(log10)
LIBRARY_1(log1p) LIBRARY_1(rsqrt) LIBRARY_1(sin) LIBRARY_1(sinh) LIBRARY_1(tan) LIBRARY_1(tanh)
LIBRARY_1(tgamma)
LIBRARY_2(atan2) LIBRARY_2(fmod) LIBRARY_2(pow) LIBRARY_2(remainder)

// Beside a far smaller operand, the larger is the rounded result. libdevice may be 1 ulp above it,
// which for the largest double is infinity.
PURE float __het_math_hypotf(float, float);
PURE double __het_math_hypot(double, double);
FUNCTION_2(float, hypot, __het_math_hypotf(x, y))
BUILTIN double hypot(double x, double y) {
    const double a = fabs(x), b = fabs(y), general = __het_math_hypot(x, y);
    return a * 0x1p-27 > b ? a : b * 0x1p-27 > a ? b : general;
}
VECTOR_WIDTHS(VECTOR_2, double, hypot)

// libclc's forms of the next three are wrong for subnormal numbers.

#define WITH_INT(N, T, name) BUILTIN T##N name(T##N x, int##N n) BY_ELEMENT(T, N, name(x[i], n[i]))
#define LDEXP_OF_ALL(N, T) BUILTIN T##N ldexp(T##N x, int n) { return ldexp(x, (int##N)n); }

// 2^n may be out of range, so it is applied in up to three steps. A step down is short enough that
// only the last one rounds, unless the result is zero anyway.
#define LDEXP(T, Bits, digits, highest)                                                            \
    static T power_of_two_##T(int n) { return as_##T((Bits)(n + highest) << (digits - 1)); }       \
    BUILTIN T ldexp(T x, int n) {                                                                  \
        _Pragma("unroll") for (int i = 0; i < 2; ++i) {                                            \
            const int step = n > highest ? highest : n < 1 - highest ? 1 - highest + digits : 0;   \
            x *= power_of_two_##T(step);                                                           \
            n -= step;                                                                             \
        }                                                                                          \
        return x * power_of_two_##T(clamp(n, 1 - highest, highest));                               \
    }                                                                                              \
    VECTOR_WIDTHS(WITH_INT, T, ldexp)                                                              \
    VECTOR_WIDTHS(LDEXP_OF_ALL, T)

LDEXP(float, int, 24, 127)
LDEXP(double, long, 53, 1023)

// The exponent's multiples of n are taken out first, since they would magnify the rounding of 1/n.
BUILTIN float rootn(float x, int n) {
    if (n == 0 || (x < 0 && n % 2 == 0)) {
        return NAN;
    }
    int exponent;
    const float fraction = frexp(fabs(x), &exponent);
    const float root = ldexp(pow(ldexp(fraction, exponent % n), 1.0f / n), exponent / n);
    return n % 2 != 0 ? copysign(root, x) : root;
}
VECTOR_WIDTHS(WITH_INT, float, rootn)

// The low seven bits of the quotient that remainder() takes, with its sign.
static int low_quotient(float x, float y) {
    const float size = fabs(y);
    const float count = fmod(fabs(x), 128 * size) / size - remainder(fabs(x), size) / size;
    const int bits = count == count ? (int)rint(count) & 127 : 0;
    return (x < 0) != (y < 0) ? -bits : bits;
}
#define LOW_QUOTIENTS(N, unused)                                                                   \
    static int##N low_quotient##N(float##N x, float##N y) BY_ELEMENT(int, N, low_quotient(x[i], y[i]))
#define REMQUO_IN(space, N)                                                                        \
    BUILTIN float##N remquo(float##N x, float##N y, space int##N *quotient) {                      \
        *quotient = low_quotient##N(x, y);                                                         \
        return remainder(x, y);                                                                    \
    }
#define REMQUO(N, unused) REMQUO_IN(private, N) REMQUO_IN(local, N) REMQUO_IN(global, N)

VECTOR_WIDTHS(LOW_QUOTIENTS, )
ALL_WIDTHS(REMQUO, )

#define SINCOS_IN(space, T)                                                                        \
    BUILTIN T sincos(T x, space T *cosine) {                                                       \
        *cosine = cos(x);                                                                          \
        return sin(x);                                                                             \
    }
#define SINCOS(N, T) SINCOS_IN(private, T##N) SINCOS_IN(local, T##N) SINCOS_IN(global, T##N)

ALL_WIDTHS(SINCOS, float)
ALL_WIDTHS(SINCOS, double)

#define SMOOTHSTEP(N, T)                                                                           \
    BUILTIN T##N smoothstep(T low, T high, T##N x) { return smoothstep((T##N)low, (T##N)high, x); }

VECTOR_WIDTHS(SMOOTHSTEP, double)

// A GPU has faster and less exact forms of these. The CPU uses the ordinary ones.
#define APPROXIMATE(name)                                                                          \
    PURE float __het_math_fast_##name##f(float);                                                   \
    FUNCTION_1(float, native_##name, __het_math_fast_##name##f(x))                                 \
    FUNCTION_1(float, half_##name, name(x))

APPROXIMATE(cos) APPROXIMATE(exp) APPROXIMATE(exp10) APPROXIMATE(log) APPROXIMATE(log2)
APPROXIMATE(log10) APPROXIMATE(sin) APPROXIMATE(tan)

PURE float __het_math_fast_powf(float, float);
PURE float __het_math_fast_fdividef(float, float);
FUNCTION_2(float, native_powr, __het_math_fast_powf(x, y))
FUNCTION_2(float, native_divide, __het_math_fast_fdividef(x, y))
FUNCTION_1(float, native_recip, __het_math_fast_fdividef(1, x))
FUNCTION_1(float, native_exp2, exp2(x))
FUNCTION_1(float, native_rsqrt, rsqrt(x))
FUNCTION_1(float, native_sqrt, sqrt(x))
FUNCTION_1(float, half_exp2, exp2(x))
FUNCTION_1(float, half_rsqrt, rsqrt(x))
