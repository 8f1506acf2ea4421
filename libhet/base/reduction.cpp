// SPDX-License-Identifier: MIT
#include "base/reduction.hpp"

#include "base/element.hpp"

#include <limits>

namespace het::core {
namespace {

template <class T> T identity(Use use) {
    using Limits = std::numeric_limits<T>;
    if (use == HET_REDUCE_MIN) {
        return Limits::has_infinity ? Limits::infinity() : Limits::max();
    }
    if (use == HET_REDUCE_MAX) {
        return Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
    }
    return 0;
}

template <class T> T combine(Use use, T a, T b) {
    if (use != HET_REDUCE_SUM) {
        return use == HET_REDUCE_MIN ? std::min(a, b) : std::max(a, b);
    }
    if constexpr (std::is_integral_v<T>) {
        __builtin_add_overflow(a, b, &a); // wraps, as a device's atomics do
        return a;
    } else {
        return a + b;
    }
}

} // namespace

void fill_identity(Type type, Use use, void *data, std::size_t count) {
    with_type(type, [&]<class T>(T) {
        std::fill_n(static_cast<T *>(data), count, T(identity<Arithmetic<T>>(use)));
    });
}

void fold(Type type, Use use, void *total, const void *part, std::size_t count) {
    with_type(type, [&]<class T>(T) {
        T *const into = static_cast<T *>(total);
        std::transform(into, into + count, static_cast<const T *>(part), into,
                       [use](T a, T b) { return T(combine<Arithmetic<T>>(use, a, b)); });
    });
}

} // namespace het::core
