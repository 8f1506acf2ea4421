// SPDX-License-Identifier: MIT
#pragma once

#include "engines/fixture.hpp"

#include <cmath>

namespace het::test {

/// A random matrix that is a view into a larger buffer, with a copy in which a test works out what
/// it should become. The frame around it shows a kernel that ignores pitch or writes too far.
template <class T> class Framed {
public:
    Framed(Context &context, std::size_t rows, std::size_t cols, unsigned seed,
           std::size_t frame = 1)
        : rows_(rows), cols_(cols), frame_(frame), pitch_(cols + (3 * frame)),
          buffer_(context, rows + (2 * frame), pitch_) {
        const auto values = random_values<T>(buffer_.size(), seed);
        expected_.assign(values.begin(), values.end());
        store();
    }

    [[nodiscard]] View<T> view() const { return buffer_.tile(frame_, frame_, rows_, cols_); }
    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t cols() const { return cols_; }

    double &operator()(std::size_t row, std::size_t col) {
        return expected_.at(((row + frame_) * pitch_) + col + frame_);
    }
    /// Element (i, j) of the matrix or of its transpose.
    double &at(bool transposed, std::size_t i, std::size_t j) {
        return transposed ? (*this)(j, i) : (*this)(i, j);
    }

    void fill(double value) {
        for (std::size_t index = 0; index < rows_ * cols_; ++index) {
            (*this)(index / cols_, index % cols_) = value;
        }
        store();
    }

    /// Makes the buffer hold the copy.
    void store() {
        const auto values = buffer_.write();
        for (std::size_t index = 0; index < values.size(); ++index) {
            values[index] = static_cast<T>(expected_[index]);
            expected_[index] = values[index];
        }
    }

    /// Whether the buffer holds the copy, to within `ulps` units in the last place of 1. For 16
    /// bits those are a float's, and the result may be rounded once more.
    [[nodiscard]] testing::AssertionResult is_right(double ulps) const {
        const double tolerance =
            ulps * std::numeric_limits<std::conditional_t<Half<T>, float, T>>::epsilon();
        const double half_rounding = std::is_same_v<T, Float16> ? 0x1p-11 : 0x1p-8;
        const auto values = buffer_.read();
        for (std::size_t index = 0; index < values.size(); ++index) {
            const double value = values[index];
            const double wanted = expected_[index];
            const bool near =
                value == wanted || std::abs(value - wanted) <=
                                       tolerance + (Half<T> ? half_rounding * std::abs(wanted) : 0);
            if (std::isnan(wanted) ? !std::isnan(value) : !near) {
                return testing::AssertionFailure()
                       << "row " << index / pitch_ << ", column " << index % pitch_
                       << " of the buffer of a " << rows_ << "x" << cols_ << " view is " << value
                       << ", not " << wanted;
            }
        }
        return testing::AssertionSuccess();
    }

private:
    std::size_t rows_, cols_, frame_, pitch_;
    Buffer<T> buffer_;
    std::vector<double> expected_;
};

} // namespace het::test
