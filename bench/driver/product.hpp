// SPDX-License-Identifier: MIT
#pragma once

#include "../harness.hpp"

namespace bench {

/// A gemm on one device, which the host and the guest time alike.
class ResidentProduct {
public:
    ResidentProduct(het::Context &context, const std::string &device, std::size_t n)
        : context_(context), job_{.device = context.device(device)}, n_(n), as_(pattern(n, 7)),
          bs_(pattern(n, 11)), cs_(n * n), a_(context, as_, n, n), b_(context, bs_, n, n),
          c_(context, cs_, n, n) {
        // Starts the device and loads the kernel, which neither figure includes.
        const het::Buffer<float> small(context, 64, 64);
        const het::Buffer<float> result(context, 64, 64);
        het::gemm(context, small, small, result, {}, job_).wait();
    }

    /// Call it first: from the host's memory and back, with nothing on the device yet.
    double cold() {
        const double time = seconds_of([&] {
            het::gemm(context_, a_, b_, c_, {}, job_);
            c_.read();
        });
        check();
        return time;
    }

    /// The median of a few runs, after one that isn't timed.
    double warm() {
        return race({[&] { het::gemm(context_, a_, b_, c_, {}, job_).wait(); }}, 0.01).front();
    }

    void check() const {
        const auto result = c_.read();
        for (std::size_t row = 0, col = n_ - 1; row < n_; row += 61, col = (col + 97) % n_) {
            float sum = 0;
            for (std::size_t k = 0; k < n_; ++k) {
                sum += as_[(row * n_) + k] * bs_[(k * n_) + col];
            }
            expect_same(result.subspan((row * n_) + col, 1), {&sum, 1}, "gemm");
        }
    }

private:
    /// Small whole numbers, whose sums are exact in any order.
    static std::vector<float> pattern(std::size_t n, std::size_t period) {
        std::vector<float> values(n * n);
        std::size_t next = 0;
        for (float &value : values) {
            next = next == period - 1 ? 0 : next + 1;
            value = static_cast<float>(next);
        }
        return values;
    }

    het::Context &context_;
    het::Job job_;
    std::size_t n_;
    std::vector<float> as_, bs_, cs_;
    het::Buffer<float> a_, b_, c_;
};

} // namespace bench
