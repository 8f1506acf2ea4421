// SPDX-License-Identifier: MIT
// Tiled Cholesky. The loops are the serial algorithm's: het finds what may run at once from the
// tiles that each job touches, and chooses a device for each.
#pragma once

#include <het/het.hpp>

#include <algorithm>
#include <vector>

namespace cholesky {

struct Step {
    std::uint64_t row; ///< where the diagonal tile of its round starts
    het::Event event;
};

/// Submits jobs on the tiles of a square matrix, and waits for none. Tiles in the last row and
/// column may be smaller than `side`, which must not be 0.
template <het::Real T> class Tiled {
public:
    Tiled(het::Context &context, const het::View<T> &a, std::uint64_t side, het::Job job = {})
        : context_(context), a_(a), n_(a.rows()), side_(std::min(side, n_)), job_(std::move(job)) {}

    /// The lower triangle becomes L, where A = L L'.
    void factor() {
        for (std::uint64_t k = 0; k < n_; k += side_) {
            keep(k, het::potrf(context_, tile(k, k), job_));
            for (auto i = k + side_; i < n_; i += side_) {
                keep(k, het::trsm(context_, tile(k, k), tile(i, k), {.transpose = true}, job_));
            }
            for (auto j = k + side_; j < n_; j += side_) {
                keep(k, het::syrk(context_, tile(j, k), tile(j, j), {.alpha = -1}, job_));
                for (auto i = j + side_; i < n_; i += side_) {
                    subtract(k, tile(i, k), tile(j, k), tile(i, j), {.trans_b = true});
                }
            }
        }
    }

    /// After factor(): each column of b becomes the x for which A x was that column.
    void solve(const het::View<T> &b) {
        const auto rows = [&](std::uint64_t i) { return b.tile(i, 0, extent(i), b.cols()); };
        for (std::uint64_t k = 0; k < n_; k += side_) {
            keep(k, het::trsm(context_, tile(k, k), rows(k), {.left = true}, job_));
            for (auto i = k + side_; i < n_; i += side_) {
                subtract(k, tile(i, k), rows(k), rows(i), {});
            }
        }
        for (auto k = n_; k > 0;) {
            k = (k - 1) / side_ * side_;
            keep(k,
                 het::trsm(context_, tile(k, k), rows(k), {.left = true, .transpose = true}, job_));
            for (std::uint64_t i = 0; i < k; i += side_) {
                subtract(k, tile(k, i), rows(k), rows(i), {.trans_a = true});
            }
        }
    }

    /// Every job so far, in the order of submission.
    [[nodiscard]] const std::vector<Step> &steps() const { return steps_; }

private:
    [[nodiscard]] std::uint64_t extent(std::uint64_t i) const { return std::min(side_, n_ - i); }

    [[nodiscard]] het::View<T> tile(std::uint64_t i, std::uint64_t j) const {
        return a_.tile(i, j, extent(i), extent(j));
    }

    /// c -= op(a) op(b)
    void subtract(std::uint64_t k, const het::View<T> &a, const het::View<T> &b,
                  const het::View<T> &c, het::Gemm<T> how) {
        how.alpha = -1;
        how.beta = 1;
        keep(k, het::gemm(context_, a, b, c, how, job_));
    }

    void keep(std::uint64_t k, het::Event event) { steps_.push_back({k, std::move(event)}); }

    het::Context &context_;
    het::View<T> a_;
    std::uint64_t n_;
    std::uint64_t side_;
    het::Job job_;
    std::vector<Step> steps_;
};

} // namespace cholesky
