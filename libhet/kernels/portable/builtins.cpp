// SPDX-License-Identifier: MIT
#include "kernels/portable/builtins.hpp"

#include "kernels/portable/operands.hpp"

#include <bit>

namespace het::core::portable {
namespace {

constexpr std::uint64_t max_partial_results = 1024;

void axpy(const Launch &launch, const Backend &backend) {
    const Matrix x = Matrix::of(launch.args[1]).under(launch.slice);
    const Matrix y = Matrix::of(launch.args[2]).under(launch.slice);
    const auto count = y.stored.area();
    launch_routine(backend, Routine::axpy, ceil_div(count, axpy_span), count, y.cols(),
                   launch.args[0], x, x.gap(), y, y.gap());
}

void reduce(const Launch &launch, const Backend &backend) {
    const auto fold = [&](const Matrix &from, std::uint64_t groups, const Matrix &to) {
        launch_routine(backend, Routine::reduce, groups, from.stored.area(), from.cols(), from,
                       from.gap(), launch.args[2], to);
    };
    Matrix x = Matrix::of(launch.args[0]);
    const auto groups = std::min(ceil_div(x.stored.area(), 16 * group_size), max_partial_results);
    if (groups > 1) {
        const Matrix partial{backend.scratch, {0, 0, 1, groups}};
        fold(x, groups, partial);
        x = partial;
    }
    fold(x, 1, Matrix::of(launch.args[1]));
}

/// The pixels along one dimension that a slice's filters cover.
struct Reach {
    std::uint64_t begin, end;
    std::int64_t origin; ///< of the first filter, counted from `begin`
};

Reach reach(const Slice &slice, unsigned dim, std::uint64_t taps, std::uint64_t pixels,
            bool centred) {
    const std::uint64_t before = centred ? taps / 2 : 0;
    const std::uint64_t begin = slice.begin[dim] - std::min(slice.begin[dim], before);
    return {begin, std::min(pixels, slice.end[dim] + taps - 1 - before),
            static_cast<std::int64_t>(slice.begin[dim] - before - begin)};
}

void conv2d(const Launch &launch, const Backend &backend) {
    const Matrix image = Matrix::of(launch.args[0]);
    const Matrix filter = Matrix::of(launch.args[1]);
    const Matrix whole = Matrix::of(launch.args[2]);
    const Matrix out = whole.under(launch.slice);
    const bool centred = whole.rows() == image.rows() && whole.cols() == image.cols();
    // A group loads a whole tile's pixels, and the device may hold only those that the slice needs.
    const Reach down = reach(launch.slice, 1, filter.rows(), image.rows(), centred);
    const Reach across = reach(launch.slice, 0, filter.cols(), image.cols(), centred);
    const Matrix seen = image.row_range(down.begin, down.end).col_range(across.begin, across.end);
    launch_routine(
        backend, Routine::conv2d, ceil_div(out.rows(), conv_tile) * ceil_div(out.cols(), conv_tile),
        seen, seen.pitch(), seen.rows(), seen.cols(), down.origin, across.origin, filter,
        filter.pitch(), filter.rows(), filter.cols(), out, out.pitch(), out.rows(), out.cols());
}

void softmax(const Launch &launch, const Backend &backend) {
    const Slice &slice = launch.slice;
    const Matrix x = Matrix::of(launch.args[0]).row_range(slice.begin[0], slice.end[0]);
    const Matrix y = Matrix::of(launch.args[1]).row_range(slice.begin[0], slice.end[0]);
    const auto lanes = std::min(std::bit_ceil(ceil_div(x.cols(), 8)), group_size);
    launch_routine(backend, Routine::softmax, ceil_div(x.rows(), group_size / lanes), x.rows(),
                   x.cols(), static_cast<std::uint32_t>(lanes), x, x.pitch(), y, y.pitch());
}

} // namespace

Shape scratch_shape(const Kernel &builtin) {
    return {builtin.type, size_of(builtin.type), 1, max_partial_results};
}

void enqueue(const Launch &launch, const Backend &backend) {
    using Function = void(const Launch &, const Backend &);
    // Indexed by Builtin.
    constexpr std::array<Function *, 10> functions{nullptr, gemm,  axpy, reduce, conv2d,
                                                   softmax, potrf, trsm, syrk,   gemm};
    static_assert(static_cast<std::size_t>(Builtin::gemm_batched) + 1 == functions.size());
    functions.at(static_cast<std::size_t>(launch.kernel->builtin))(launch, backend);
}

bool leaves_status(const Launch &launch) {
    return launch.kernel->builtin == Builtin::potrf && !launch.args[0].view.empty();
}

void check_status(Status status) {
    if (status != 0) {
        throw not_positive_definite(status);
    }
}

} // namespace het::core::portable
