// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bench::graph {

enum class Part : std::uint8_t { lower, upper, whole };

/// A random symmetric positive definite matrix, row-major in the caller's memory. It is made and
/// checked on all cores, since it has a billion elements.
class SpdMatrix {
public:
    /// Fills all of `elements`, which has n * n.
    SpdMatrix(std::span<float> elements, std::size_t n);

    /// Puts the matrix back.
    void restore(Part part) const;

    /// Throws unless the lower triangle is L, or the upper L', where L L' is the matrix. Both sides
    /// are applied to one random vector.
    void expect_factor(Part triangle, const std::string &what) const;

private:
    using Vector = std::vector<double>;

    /// The first column of a row's part, and the elements.
    [[nodiscard]] std::pair<std::size_t, std::span<float>> row_of(std::size_t row, Part part) const;
    [[nodiscard]] Vector times(Part part, const Vector &x) const;
    [[nodiscard]] Vector transposed_times(Part part, const Vector &x) const;

    std::span<float> elements_;
    std::size_t n_;
    Vector probe_, image_;
};

} // namespace bench::graph
