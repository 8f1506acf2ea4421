// SPDX-License-Identifier: MIT
#include "spd_matrix.hpp"

#include "../harness.hpp"

#include <cmath>
#include <numeric>
#include <thread>

namespace bench::graph {
namespace {

unsigned thread_count() { return std::clamp(std::thread::hardware_concurrency(), 1U, 32U); }

/// Calls `body(row, thread)`. Threads take rows in turn, which balances a triangle.
void for_each_row(std::size_t rows, const std::function<void(std::size_t, unsigned)> &body) {
    const unsigned threads = thread_count();
    std::vector<std::jthread> team;
    team.reserve(threads);
    for (unsigned thread = 0; thread < threads; ++thread) {
        team.emplace_back([&, thread] {
            for (std::size_t row = thread; row < rows; row += threads) {
                body(row, thread);
            }
        });
    }
}

/// From -1 to 1, and the same across the diagonal.
float noise(std::uint32_t row, std::uint32_t col) {
    std::uint32_t bits = ((std::max(row, col) << 16U) | std::min(row, col)) * 0x9e3779b1U;
    bits = (bits ^ (bits >> 15U)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13U)) * 0xc2b2ae35U;
    return static_cast<float>(static_cast<std::int32_t>(bits)) * 0x1p-31F;
}

} // namespace

SpdMatrix::SpdMatrix(std::span<float> elements, std::size_t n) : elements_(elements), n_(n) {
    const auto random = random_floats(n, 1);
    probe_.assign(random.begin(), random.end());
    restore(Part::whole);
    image_ = times(Part::whole, probe_);
}

void SpdMatrix::restore(Part part) const {
    // The noise has eigenvalues within 1.16 sqrt(n) of zero. A much heavier diagonal would make the
    // updates between tiles so small that a lost one could pass the check.
    const float diagonal = 2 * std::sqrt(static_cast<float>(n_));
    for_each_row(n_, [&](std::size_t row, unsigned) {
        const auto [first, values] = row_of(row, part);
        for (std::size_t index = 0; index < values.size(); ++index) {
            values[index] = noise(row, first + index);
        }
        values[row - first] = diagonal;
    });
}

void SpdMatrix::expect_factor(Part triangle, const std::string &what) const {
    const Vector image = triangle == Part::lower
                             ? times(triangle, transposed_times(triangle, probe_))
                             : transposed_times(triangle, times(triangle, probe_));
    expect_same(std::vector<float>(image.begin(), image.end()),
                std::vector<float>(image_.begin(), image_.end()), what);
}

std::pair<std::size_t, std::span<float>> SpdMatrix::row_of(std::size_t row, Part part) const {
    const std::size_t first = part == Part::upper ? row : 0;
    const std::size_t end = part == Part::lower ? row + 1 : n_;
    return {first, elements_.subspan((row * n_) + first, end - first)};
}

SpdMatrix::Vector SpdMatrix::times(Part part, const Vector &x) const {
    Vector result(n_);
    for_each_row(n_, [&](std::size_t row, unsigned) {
        const auto [first, values] = row_of(row, part);
        result[row] = std::transform_reduce(values.begin(), values.end(), &x[first], 0.0);
    });
    return result;
}

SpdMatrix::Vector SpdMatrix::transposed_times(Part part, const Vector &x) const {
    std::vector sums(thread_count(), Vector(n_));
    for_each_row(n_, [&](std::size_t row, unsigned thread) {
        const auto [first, values] = row_of(row, part);
        double *const sum = &sums[thread][first];
        const double weight = x[row];
        for (std::size_t index = 0; index < values.size(); ++index) {
            sum[index] += weight * values[index];
        }
    });
    Vector result(n_);
    for (const Vector &sum : sums) {
        std::ranges::transform(result, sum, result.begin(), std::plus());
    }
    return result;
}

} // namespace bench::graph
