// SPDX-License-Identifier: MIT
// Macros that define a built-in function for every vector width.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable))

#define VECTOR_WIDTHS(X, ...)                                                                      \
    X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__) X(8, __VA_ARGS__) X(16, __VA_ARGS__)
#define ALL_WIDTHS(X, ...) X(, __VA_ARGS__) VECTOR_WIDTHS(X, __VA_ARGS__)

#define INTEGER_TYPES(X, ...)                                                                      \
    X(char, __VA_ARGS__) X(uchar, __VA_ARGS__) X(short, __VA_ARGS__) X(ushort, __VA_ARGS__)        \
    X(int, __VA_ARGS__) X(uint, __VA_ARGS__) X(long, __VA_ARGS__) X(ulong, __VA_ARGS__)

// The body of a function that returns the vector whose element `i` is `value`.
#define BY_ELEMENT(T, N, value)                                                                    \
    {                                                                                              \
        T##N result;                                                                               \
        _Pragma("unroll") for (int i = 0; i < N; ++i) result[i] = value;                           \
        return result;                                                                             \
    }

#define VECTOR_1(N, T, name) BUILTIN T##N name(T##N x) BY_ELEMENT(T, N, name(x[i]))
#define VECTOR_2(N, T, name) BUILTIN T##N name(T##N x, T##N y) BY_ELEMENT(T, N, name(x[i], y[i]))
#define VECTOR_3(N, T, name)                                                                       \
    BUILTIN T##N name(T##N x, T##N y, T##N z) BY_ELEMENT(T, N, name(x[i], y[i], z[i]))

// A function of x, of x and y, or of x, y and z, from its value for scalars.
#define FUNCTION_1(T, name, value)                                                                 \
    BUILTIN T name(T x) { return value; }                                                          \
    VECTOR_WIDTHS(VECTOR_1, T, name)
#define FUNCTION_2(T, name, value)                                                                 \
    BUILTIN T name(T x, T y) { return value; }                                                     \
    VECTOR_WIDTHS(VECTOR_2, T, name)
#define FUNCTION_3(T, name, value)                                                                 \
    BUILTIN T name(T x, T y, T z) { return value; }                                                \
    VECTOR_WIDTHS(VECTOR_3, T, name)
