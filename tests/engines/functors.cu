// SPDX-License-Identifier: MIT
#include "engines/functors.hpp"

namespace het::test {
namespace {

struct Line {
    float offset;

    HET_HOST_DEVICE void operator()(Item i, Slope slope, In<float> x, Out<float> y) const {
        y[i] = (static_cast<float>(slope.first * slope.second) * x[i]) + offset;
    }
};

struct Place {
    HET_HOST_DEVICE void operator()(Item i, std::size_t height, InOut<std::uint64_t> out) const {
        out((i.z * height) + i.y, i.x) += (i.z * 10'000) + (i.y * 100) + i.x;
    }
};

struct Histogram {
    HET_HOST_DEVICE void operator()(Item i, In<std::uint8_t> pixels, Sum<int> counts) const {
        counts.add(pixels[i], 1);
    }
};

} // namespace

Kernel<Slope, In<float>, Out<float>> line_kernel(float offset) {
    return kernel("line", Line{offset});
}
Kernel<std::size_t, InOut<std::uint64_t>> place_kernel() { return kernel("place", Place{}); }
Kernel<In<std::uint8_t>, Sum<int>> histogram_kernel() { return kernel("histogram", Histogram{}); }

} // namespace het::test
