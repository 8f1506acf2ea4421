// SPDX-License-Identifier: MIT
#pragma once

#include "harness.hpp"

namespace bench::source {

extern const char *const kernels_source;

/// One kernel of kernels.cl, at a size that suits a CPU or a GPU.
struct Workload {
    const char *name;
    int n;
    het::Range range;
    std::size_t reals, indices, outputs;
    /// Only if it has barriers.
    het::Range group{}; // NOLINT(readability-redundant-member-init): it may be left out

    /// Its own, or else what a program would typically choose.
    [[nodiscard]] het::Range usual_group() const;

    /// The first is `n`, and the others are below that.
    [[nodiscard]] std::vector<int> make_indices() const;
};

std::vector<Workload> workloads(bool for_gpu);

/// A workload's buffers and kernel in het, on one device.
class OnHet {
public:
    OnHet(het::Context &context, const het::Device &device, const Workload &workload,
          const char *options = "");

    void run() const { context_.submit(kernel_, job_, n_, x_, index_, y_).wait(); }
    [[nodiscard]] std::span<const float> result() const { return y_.read(); }

private:
    het::Context &context_;
    het::AnyKernel kernel_;
    het::Job job_;
    int n_;
    het::Buffer<float> x_;
    het::Buffer<int> index_;
    het::Buffer<float> y_;
};

/// As bench::expect_same(), but a few values may differ: rounding decides when a loop ends.
void expect_nearly_all_same(std::span<const float> result, std::span<const float> reference,
                            const char *what);

} // namespace bench::source
