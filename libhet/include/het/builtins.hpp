// SPDX-License-Identifier: MIT
// The built-in kernels with typed arguments. Each submits one job and returns its event.
#pragma once

#include <het/context.hpp>

namespace het {
namespace detail {

/// Never destroyed, so that a static object's destructor may still submit it.
inline const AnyKernel &lasting_builtin(const char *name) {
    return *new AnyKernel(AnyKernel::builtin(name));
}

} // namespace detail

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

/// What gemm sums in.
template <class T>
using Product = std::conditional_t<std::is_same_v<T, std::int8_t>, std::int32_t,
                                   std::conditional_t<Half<T>, float, T>>;

/// gemm multiplies matrices of T into one of `Result`.
template <class T, class Result>
concept Multiplies =
    (Half<T> && std::same_as<T, Result>) ||
    ((Real<T> || Half<T> || std::same_as<T, std::int8_t>) && std::same_as<Product<T>, Result>);

template <class T> struct Gemm {
    T alpha = 1;
    T beta = 0;
    bool trans_a = false;
    bool trans_b = false;
};

/// c = alpha op(a) op(b) + beta c
///
///     het::gemm(context, a, b, c, {.alpha = -1, .beta = 1, .trans_b = true});
template <class T, class Result = Product<T>>
    requires Multiplies<T, Result>
Event gemm(Context &context, const View<T> &a, const View<T> &b, const View<Result> &c,
           Gemm<Product<T>> how = {}, const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("gemm");
    return context.submit(kernel, job, a, b, c, how.alpha, how.beta, how.trans_a, how.trans_b);
}

/// `count` products at once. Each of a, b and c holds its matrices one below another.
///
///     het::gemm_batched(context, a, b, c, 64);  // a has 64 m rows, b 64 k and c 64 m
template <class T, class Result = Product<T>>
    requires Multiplies<T, Result>
Event gemm_batched(Context &context, const View<T> &a, const View<T> &b, const View<Result> &c,
                   std::uint64_t count, Gemm<Product<T>> how = {}, const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("gemm_batched");
    return context.submit(kernel, job, a, b, c, count, how.alpha, how.beta, how.trans_a,
                          how.trans_b);
}

/// y += alpha x
template <Real T>
Event axpy(Context &context, std::type_identity_t<T> alpha, const View<T> &x, const View<T> &y,
           const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("axpy");
    return context.submit(kernel, job, alpha, x, y);
}

/// The one element of `out` becomes the sum, minimum or maximum of x.
template <Real T>
Event reduce(Context &context, const View<T> &x, const View<T> &out, het_reduction op = HET_SUM,
             const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("reduce");
    return context.submit(kernel, job, x, out, static_cast<std::int32_t>(op));
}

/// Slides the filter, unflipped, over the image: with zero padding if `out` has the image's shape,
/// and otherwise only where it lies inside.
template <Real T>
Event conv2d(Context &context, const View<T> &image, const View<T> &filter, const View<T> &out,
             const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("conv2d");
    return context.submit(kernel, job, image, filter, out);
}

/// Each row of y becomes the softmax of that of x.
template <Real T>
Event softmax(Context &context, const View<T> &x, const View<T> &y, const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("softmax");
    return context.submit(kernel, job, x, y);
}

/// The lower triangle of a becomes L, where a = L L'. The job fails with EDOM if there is none.
template <Real T> Event potrf(Context &context, const View<T> &a, const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("potrf");
    return context.submit(kernel, job, a);
}

struct Trsm {
    bool left = false;
    bool transpose = !left;
};

/// b = b inv(op(l)), or inv(op(l)) b if `left`, for a lower-triangular l.
///
///     het::trsm(context, l, b, {.left = true});  // solves l x = b
template <Real T>
Event trsm(Context &context, const View<T> &l, const View<T> &b, Trsm how = {},
           const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("trsm");
    return context.submit(kernel, job, l, b, how.left, how.transpose);
}

template <class T> struct Syrk {
    T alpha = -1;
    T beta = 1;
};

/// The lower triangle of c = alpha a a' + beta c.
template <Real T>
Event syrk(Context &context, const View<T> &a, const View<T> &c, Syrk<T> how = {},
           const Job &job = {}) {
    static const AnyKernel &kernel = detail::lasting_builtin("syrk");
    return context.submit(kernel, job, a, c, how.alpha, how.beta);
}

} // namespace het
