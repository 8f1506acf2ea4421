// SPDX-License-Identifier: MIT
// The conversions that libclc gets wrong at the ends of a type's range: those that saturate a
// floating-point number, and those that round to one in a given direction.
#include "widths.cl"

#define VECTOR_CONVERSION(N, To, From, suffix)                                                     \
    BUILTIN To##N convert_##To##N##suffix(From##N x) BY_ELEMENT(To, N, convert_##To##suffix(x[i]))
#define CONVERSION(To, From, suffix, value)                                                        \
    BUILTIN To convert_##To##suffix(From x) { return value; }                                      \
    VECTOR_WIDTHS(VECTOR_CONVERSION, To, From, suffix)

#define IS_SIGNED(T) ((T)-1 < 0)
#define LEAST(T) (IS_SIGNED(T) ? (T)(1UL << (8 * sizeof(T) - 1)) : (T)0)
#define GREATEST(T) ((T)~LEAST(T))
// One more than the greatest. Unlike that, it is a power of two, which any type holds exactly.
#define BEYOND(T, Real) ((Real)(GREATEST(T) / 2 + 1) * 2)

#define SATURATING(T, Real)                                                                        \
    static BUILTIN T saturate_##T(Real x) {                                                        \
        return x != x ? 0 : x <= (Real)LEAST(T) ? LEAST(T) : x >= BEYOND(T, Real) ? GREATEST(T) : (T)x; \
    }                                                                                              \
    CONVERSION(T, Real, _sat, saturate_##T(x))                                                     \
    CONVERSION(T, Real, _sat_rtz, saturate_##T(x))                                                 \
    CONVERSION(T, Real, _sat_rte, saturate_##T(rint(x)))                                           \
    CONVERSION(T, Real, _sat_rtp, saturate_##T(ceil(x)))                                           \
    CONVERSION(T, Real, _sat_rtn, saturate_##T(floor(x)))

INTEGER_TYPES(SATURATING, float)
INTEGER_TYPES(SATURATING, double)

// The neighbour of x towards positive infinity.
#define NEXT_UP(Real, Bits)                                                                        \
    static BUILTIN Real next_up(Real x) {                                                          \
        return as_##Real(x == 0 ? (Bits)1 : as_##Bits(x) + (x > 0 ? 1 : -1));                      \
    }

NEXT_UP(float, int)
NEXT_UP(double, long)

// Each takes the nearest value, and then its neighbour if that lies on the wrong side of x.
#define DIRECTED(From, Real, too_low, too_high)                                                    \
    static BUILTIN Real up_to_##Real(From x) {                                                     \
        const Real nearest = x;                                                                    \
        return too_low ? next_up(nearest) : nearest;                                               \
    }                                                                                              \
    static BUILTIN Real down_to_##Real(From x) {                                                   \
        const Real nearest = x;                                                                    \
        return too_high ? -next_up(-nearest) : nearest;                                            \
    }                                                                                              \
    CONVERSION(Real, From, _rtp, up_to_##Real(x))                                                  \
    CONVERSION(Real, From, _rtn, down_to_##Real(x))                                                \
    CONVERSION(Real, From, _rtz, x < 0 ? up_to_##Real(x) : down_to_##Real(x))
#define FROM_INTEGER(T, Real)                                                                      \
    DIRECTED(T, Real, (nearest < BEYOND(T, Real) && (T)nearest < x),                               \
             (nearest >= BEYOND(T, Real) || (T)nearest > x))

INTEGER_TYPES(FROM_INTEGER, float)
INTEGER_TYPES(FROM_INTEGER, double)
DIRECTED(double, float, (nearest < x), (nearest > x))
