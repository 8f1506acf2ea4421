// SPDX-License-Identifier: MIT
#include "source/peer.hpp"
#include "source/source.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

namespace bench::source {
namespace {

using namespace std::chrono_literals;

constexpr const char *pocl = "Portable Computing Language";

/// het's time and the peer's. Where the group is open, the peer has the better of its own choice
/// and a usual one.
std::array<double, 2> times_of(const Workload &workload, het::Context &context,
                               const het::Device &device, const Peer &peer) {
    const OnHet ours(context, device, workload);
    const Peer::Program theirs(peer, workload);
    const het::Range usual = workload.usual_group();
    const auto times =
        race({[&] { ours.run(); }, [&] { theirs.run(workload.group); }, [&] { theirs.run(usual); }},
             0.05, 2ms);
    expect_nearly_all_same(ours.result(), theirs.result(), workload.name);
    return {times[0], std::min(times[1], times[2])};
}

std::string both(const std::array<double, 2> &times) {
    return fmt::format("{} and {}", duration(times[0]), duration(times[1]));
}

/// Twenty lines that no cache has.
std::string new_source() {
    static int count = 0;
    return fmt::format(R"(
static float weight(float distance) {{
    return exp(-distance * distance * {}.{}f);
}}

kernel void smooth(int n, global const float *x, global const int *index, global float *y) {{
    const int i = get_global_id(0);
    if (i >= n) return;
    float sum = 0, total = 0;
    for (int k = -4; k <= 4; ++k) {{
        const int j = clamp(i + k, 0, n - 1);
        const float w = weight(x[j] - x[i]);
        if (w > 0.01f) {{
            sum += w * x[j];
            total += w;
        }}
    }}
    const float mean = sum / total;
    y[i] = mean > 0 ? sqrt(mean) : mean;
}})",
                       ++count, getpid());
}

} // namespace

void speed_on_cpu(Report &report) {
    const auto peer = Peer::find(pocl);
    if (!peer) {
        report.skip("OpenCL C on the CPU", "PoCL isn't installed");
        return;
    }
    het::Context context;
    const auto all = workloads(false);
    double logarithms = 0;
    for (const Workload &workload : all) {
        const auto times = times_of(workload, context, context.device("cpu0"), *peer);
        report.add(fmt::format("cpu {}: speed over PoCL", workload.name), times[1] / times[0],
                   Bound::at_least, 0.6, both(times));
        logarithms += std::log(times[1] / times[0]);
    }
    report.add("cpu: geometric mean", std::exp(logarithms / static_cast<double>(all.size())),
               Bound::at_least, 1.3, "");
}

void speed_on_gpu(Report &report) {
    het::Context context;
    const auto gpu = find_device(context, "gpu0/cuda");
    const auto peer = Peer::find("NVIDIA");
    if (!gpu || !peer) {
        report.skip("OpenCL C on a GPU", "it needs a CUDA device and NVIDIA's OpenCL");
        return;
    }
    for (const Workload &workload : workloads(true)) {
        const auto times = times_of(workload, context, *gpu, *peer);
        report.add(fmt::format("gpu {}: time over OpenCL", workload.name), times[0] / times[1],
                   Bound::at_most, 1.1, both(times));
    }
}

void first_result(Report &report) {
    const auto peer = Peer::find(pocl);
    if (!peer) {
        report.skip("a new kernel's first result", "PoCL isn't installed");
        return;
    }
    const Workload small{"smooth", 4096, 4096, 4096, 1, 4096};
    const auto on_het = [&](const std::string &source) {
        return seconds_of([&] {
            het::Context context;
            const het::Buffer<float> x(context, small.reals);
            const het::Buffer<float> y(context, small.outputs);
            const het::Buffer<int> index(context, 1);
            context.submit(het::AnyKernel::opencl(small.name, source), small.range, small.n, x,
                           index, y);
            std::ignore = y.read();
        });
    };
    std::string latest;
    const auto times = in_turns(
        {[&] { return on_het(latest = new_source()); }, [&] { return on_het(latest); },
         [&] { return seconds_of([&] { Peer::Program(*peer, small, new_source()).run({}); }); }},
        7);
    report.add("first result: time over PoCL's", times[0] / times[2], Bound::at_most, 0.5,
               both({times[0], times[2]}));
    report.add("cached kernel: time over PoCL's first", times[1] / times[2], Bound::at_most, 0.1,
               both({times[1], times[2]}));
}

} // namespace bench::source
