// SPDX-License-Identifier: MIT
#include "workloads.hpp"

#include <cmath>

namespace bench::suite {
namespace {

using het::along;
using het::In;
using het::Item;
using het::Out;
using het::Sum;
using Size = std::uint64_t;

// Device code can't call std::array's members.
// NOLINTBEGIN(modernize-avoid-c-arrays)

/// Separate partial sums, which let the host's compiler vectorise without reordering additions.
constexpr std::size_t lanes = 8;

HET_HOST_DEVICE float total(const float (&sums)[lanes]) {
    float result = 0;
    for (const float sum : sums) {
        result += sum;
    }
    return result;
}

constexpr het_footprint each(Size step = 1) { return {het::all, along(HET_X, step)}; }
constexpr het_footprint row_each{along(HET_X), het::all};

struct Triad {
    HET_HOST_DEVICE void operator()(Item i, In<float> x, In<float> y, Out<float> z) const {
        z[i] = (3 * x[i]) + y[i];
    }
    static Layout layout(Size n) {
        const Array vector{HET_F32, 1, n, each()};
        return {n, {vector, vector}, vector};
    }
};

/// A 5x5 binomial blur. The image repeats its first and last rows, and has its columns padded.
struct Blur {
    static constexpr std::size_t radius = 2;

    HET_HOST_DEVICE static float across(const float *at) {
        return at[0] + at[4] + (4 * (at[1] + at[3])) + (6 * at[2]);
    }
    HET_HOST_DEVICE void operator()(Item i, In<float> image, Out<float> out) const {
        const std::size_t last = image.rows() - 1;
        const auto above = [&](std::size_t by) { return &image(i.y < by ? 0 : i.y - by, i.x); };
        const auto below = [&](std::size_t by) {
            return &image(i.y + by > last ? last : i.y + by, i.x);
        };
        out(i.y, i.x) = (across(above(2)) + across(below(2)) +
                         (4 * (across(above(1)) + across(below(1)))) + (6 * across(above(0)))) /
                        256;
    }
    static Layout layout(Size n) {
        const het_footprint window{along(HET_Y, 1, radius), along(HET_X, 1, 2 * radius)};
        return {{n, n},
                {{HET_F32, n, n + (2 * radius), window}},
                {HET_F32, n, n, {along(HET_Y), along(HET_X)}}};
    }
};

/// The pull of all bodies on each. The rows of `bodies` are x, y, z and charge.
struct NBody {
    HET_HOST_DEVICE void operator()(Item i, In<float> bodies, Out<float> forces) const {
        constexpr float softening = 0.01F;
        const float x = bodies(0, i);
        const float y = bodies(1, i);
        const float z = bodies(2, i);
        float sums[3][lanes] = {};
        for (std::size_t first = 0; first < bodies.cols(); first += lanes) {
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                const std::size_t other = first + lane;
                const float dx = bodies(0, other) - x;
                const float dy = bodies(1, other) - y;
                const float dz = bodies(2, other) - z;
                const float square = (dx * dx) + (dy * dy) + (dz * dz) + softening;
                const float pull = bodies(3, other) / (square * std::sqrt(square));
                sums[0][lane] += dx * pull;
                sums[1][lane] += dy * pull;
                sums[2][lane] += dz * pull;
            }
        }
        for (std::size_t axis = 0; axis < 3; ++axis) {
            forces(i, axis) = total(sums[axis]);
        }
    }
    static Layout layout(Size n) { return {n, {{HET_F32, 4, n}}, {HET_F32, n, 3, row_each}}; }
};

/// The length of a random number's Collatz sequence: neighbours share neither branches nor length.
struct Collatz {
    HET_HOST_DEVICE void operator()(Item i, In<std::uint32_t> seeds,
                                    Out<std::uint32_t> lengths) const {
        std::uint32_t steps = 0;
        // From a start of 24 bits, no value outgrows 64.
        for (std::uint64_t value = (seeds[i] >> 8U) + 1; value != 1; ++steps) {
            value = value % 2 == 0 ? value / 2 : (3 * value) + 1;
        }
        lengths[i] = steps;
    }
    static Layout layout(Size n) {
        const Array vector{HET_U32, 1, n, each()};
        return {n, {vector}, vector};
    }
};

struct Dot {
    static constexpr std::size_t run = 256; ///< elements of a work-item

    HET_HOST_DEVICE void operator()(Item i, In<float> x, In<float> y, Sum<double> out) const {
        float sums[lanes] = {};
        for (std::size_t first = 0; first < run; first += lanes) {
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                const std::size_t at = (i * run) + first + lane;
                sums[lane] += x[at] * y[at];
            }
        }
        out.add(0, total(sums));
    }
    static Layout layout(Size n) {
        const Array vector{HET_F32, 1, n * run, each(run)};
        return {n, {vector, vector}, {HET_F64, 1, 1}, true};
    }
};

// NOLINTEND(modernize-avoid-c-arrays)

struct Histogram {
    static constexpr std::size_t bins = 4096;

    HET_HOST_DEVICE void operator()(Item i, In<std::uint16_t> samples,
                                    Sum<std::uint32_t> counts) const {
        counts.add(samples[i] % bins, 1);
    }
    static Layout layout(Size n) {
        return {n, {{HET_U16, 1, n, each()}}, {HET_U32, 1, bins}, true};
    }
};

/// A filter that saturates, so each sample of a channel needs the one before.
template <Size Channels> struct Filter {
    HET_HOST_DEVICE void operator()(Item channel, In<float> in, Out<float> out) const {
        float state = 0;
        for (std::size_t at = 0; at < in.cols(); ++at) {
            const float driven = (0.9F * state) + in(channel, at);
            state = driven / (1 + std::abs(driven));
            out(channel, at) = state;
        }
    }
    static Layout layout(Size n) {
        const Array signal{HET_F32, Channels, n, row_each};
        return {Channels, {signal}, signal};
    }
};

struct Reader {
    HET_HOST_DEVICE void operator()(Item /*item*/, In<std::byte> /*any*/) const {}
};

template <class F> het::AnyKernel kernel_of(const std::string &name) {
    return het::kernel(name, F{}).untyped();
}

template <class F> Workload functor(const char *name, std::vector<Size> sizes) {
    return {name, kernel_of<F>, F::layout, std::move(sizes)};
}

Workload gemm(const char *name, std::vector<Size> sizes) {
    return {name, [](const std::string &) { return het::AnyKernel::builtin("gemm"); },
            [](Size n) {
                const Array matrix{HET_F32, n, n};
                return Layout{{n, n}, {matrix, matrix}, matrix};
            },
            std::move(sizes), true};
}

} // namespace

std::vector<Workload> workloads() {
    constexpr Size k = 1024;
    constexpr Size m = k * k;
    // Those that memory or the link bounds end at about 1.5 GB: a second of them would take 50.
    return {functor<Triad>("streaming", {4 * k, 64 * k, m, 16 * m, 128 * m}),
            functor<Blur>("stencil", {64, 256, k, 4 * k, 12 * k}),
            gemm("dense", {64, 256, k, 3 * k, 8 * k}),
            functor<NBody>("n-body", {128, k, 8 * k, 32 * k, 128 * k}),
            functor<Collatz>("divergent", {64, 4 * k, 128 * k, 4 * m, 40 * m}),
            functor<Dot>("reduction", {16, 512, 8 * k, 128 * k, 768 * k}),
            functor<Histogram>("atomics", {4 * k, 128 * k, 4 * m, 64 * m, 512 * m}),
            functor<Filter<8>>("mostly-serial", {256, 4 * k, 64 * k, 512 * k, 4 * m}),
            functor<Filter<1>>("serial", {256, 4 * k, 64 * k, 512 * k, 4 * m})};
}

het::AnyKernel reader() { return kernel_of<Reader>("reader"); }

bool has_cuda_variants() {
#ifdef __CUDACC__
    return true;
#else
    return false;
#endif
}

} // namespace bench::suite
