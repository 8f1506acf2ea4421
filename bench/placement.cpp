// SPDX-License-Identifier: MIT
// gemm from the host's memory and back: placed by het, on the CPU only and on the GPU only.
#include "harness.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

/// One of the three ways, in a context of its own, so that none learns from another.
struct Way {
    het::Context context;
    het::Job job;
};

class Product {
public:
    Product(Way &way, std::vector<float> &as, std::vector<float> &bs, std::size_t n)
        : way_(way), cs_(n * n), a_(way.context, as, n, n), b_(way.context, bs, n, n),
          c_(way.context, cs_, n, n) {}

    void operator()() {
        a_.update(); // as if the host had new inputs, so that no copy on a device is of use
        b_.update();
        last_ = het::gemm(way_.context, a_, b_, c_, {}, way_.job);
        c_.read();
    }

    [[nodiscard]] const std::vector<float> &result() const { return cs_; }
    [[nodiscard]] const het::Event &last() const { return last_; }

private:
    Way &way_;
    std::vector<float> cs_;
    het::Buffer<float> a_, b_, c_;
    het::Event last_;
};

} // namespace

void gemm_placement(Report &report) {
    std::array<Way, 3> ways;
    if (!find_device(ways[0].context, "gpu0")) {
        report.skip("gemm placed against CPU and GPU", "this machine has no GPU");
        return;
    }
    for (const het::Device &device : ways[0].context.devices()) {
        device.open();
    }
    ways[1].job.device = ways[1].context.device("cpu0");
    ways[2].job.device = ways[2].context.device("gpu0");

    for (const std::size_t n :
         {64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 4096, 8192}) {
        auto as = random_floats(n * n, 1);
        auto bs = random_floats(n * n, 2);
        Product placed(ways[0], as, bs, n);
        Product cpu(ways[1], as, bs, n);
        Product gpu(ways[2], as, bs, n);
        const auto times = race({std::ref(placed), std::ref(cpu), std::ref(gpu)}, 0.05);
        expect_same(placed.result(), cpu.result(), "gemm, placed by het,");
        expect_same(gpu.result(), cpu.result(), "gemm on the GPU");
        const double best = std::min(times[1], times[2]);
        report.add(fmt::format("host gemm {}: time over the better device", n), times[0] / best,
                   Bound::at_most, std::max(1.15, 1 + (5e-6 / best)),
                   fmt::format("{} on {}; CPU {}, GPU {}", duration(times[0]),
                               placement_of(placed.last()), duration(times[1]),
                               duration(times[2])));
    }
}

} // namespace bench
