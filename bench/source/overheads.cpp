// SPDX-License-Identifier: MIT
#include "source/source.hpp"
#include "source/workloads.hpp"

#include <fmt/core.h>

#include <utility>

namespace bench::source {
namespace {

void add_ratio(Report &report, const std::string &name, const std::vector<double> &times,
               double target) {
    report.add(name, times[0] / times[1], Bound::at_most, target,
               fmt::format("{} and {}", duration(times[0]), duration(times[1])));
}

/// With -DHIDDEN every access that depends on the size is checked, which is the most that a kernel
/// can need.
void checks(Report &report, het::Context &context, const het::Device &device) {
    const het_device_info info = device.info();
    for (const Workload &workload : workloads(info.kind != HET_DEVICE_CPU)) {
        const std::string_view name = workload.name;
        if (name == "triad" || name == "stencil" || name == "product" || name == "sparse" ||
            name == "tiled_product") {
            const OnHet checked(context, device, workload, "-DHIDDEN");
            const OnHet bounded(context, device, workload);
            const auto times = race({[&] { checked.run(); }, [&] { bounded.run(); }}, 0.05);
            expect_same(checked.result(), bounded.result(), workload.name);
            add_ratio(report, fmt::format("{} {}: checked over not", info.name, name), times, 1.3);
        }
    }
}

/// From the host's memory and back, wherever het puts it.
void footprints(Report &report) {
    constexpr int n = 1 << 24;
    const auto kernel = het::AnyKernel::opencl("blur", R"(
        kernel void blur(int n, global const float *x, global float *y) {
            const int i = get_global_id(0);
            float value = x[max(i - 1, 0)] + x[i] + x[min(i + 1, n - 1)];
            for (int step = 0; step < 32; ++step) value = value * value * 0.25f - 1;
            y[i] = value;
        })");
    het::Context context;
    for (const het::Device &device : context.devices()) {
        device.open();
    }
    auto values = random_floats(n, 1);
    het::Buffer x(context, values);
    const het::Buffer<float> y(context, n);
    const auto from_and_to_host = [&](const auto &input, const auto &output) -> Run {
        return [&, input, output] {
            std::ignore = x.update();
            context.submit(kernel, n, n, input, output);
            std::ignore = y.read();
        };
    };
    const het::View<float> plain_x = x;
    const het::View<float> plain_y = y;
    add_ratio(report, "inferred footprints: time over declared",
              race({from_and_to_host(plain_x, plain_y),
                    from_and_to_host(x.each(1, 1), y.each().as(HET_WRITE))},
                   0.3),
              1.03);
}

void tiny_jobs(Report &report) {
    constexpr int jobs = 1000;
    constexpr int size = 64;
    het::Context context;
    const het::Buffer<int> x(context, size);
    const auto native = het::cpu_kernel("add", [](het::Item i, int n, het::InOut<int> y) {
        y[i] += std::cmp_less(std::size_t{i}, n) ? 1 : 0;
    });
    const auto source = het::AnyKernel::opencl(
        "add",
        "kernel void add(int n, global int *y) { int i = get_global_id(0); if (i < n) ++y[i]; }");
    int n = size;
    const auto many = [&](const auto &kernel, int step) -> Run {
        return [&, step] {
            for (int job = 0; job < jobs; ++job) {
                context.submit(kernel, size, step == 0 ? size : n += step, x).wait();
            }
        };
    };
    auto times = race({many(source, 0), many(native, 0), many(source, 1)});
    std::ranges::for_each(times, [](double &time) { time /= jobs; });
    add_ratio(report, "tiny source job: time over native", times, 2);
    report.add("the same with a new bound each time", times[2] / times[1], duration(times[2]));
}

} // namespace

void overheads(Report &report) {
    {
        het::Context context;
        for (const char *name : {"cpu0", "gpu0/cuda"}) {
            if (const auto device = find_device(context, name)) {
                checks(report, context, *device);
            }
        }
    }
    footprints(report);
    tiny_jobs(report);
}

} // namespace bench::source
