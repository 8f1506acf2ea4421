// SPDX-License-Identifier: MIT
// The built-ins on the host's cores, against PyTorch, OpenBLAS and the memory's bandwidth.
#include "python.hpp"

#include <cblas.h>
#include <fmt/core.h>

#include <map>
#include <sstream>
#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;

void gemm_against_openblas(Report &report, het::Context &context, const het::Job &on_cpu) {
    constexpr int n = 2048;
    auto as = random_floats(std::size_t{n} * n, 1);
    auto bs = random_floats(as.size(), 2);
    std::vector<float> cs(as.size());
    std::vector<float> direct(as.size());
    const het::Buffer a(context, as, n, n);
    const het::Buffer b(context, bs, n, n);
    const het::Buffer c(context, cs, n, n);
    const auto times = race({[&] { het::gemm(context, a, b, c, {}, on_cpu).wait(); },
                             [&] {
                                 cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1,
                                             as.data(), n, bs.data(), n, 0, direct.data(), n);
                             }},
                            0.3, 200ms);
    expect_same(c.read(), direct, "gemm on the CPU");
    const auto rate = [](double seconds) { return 2e-9 * n * n * n / seconds; };
    report.add("cpu gemm 2048: speed over OpenBLAS", times[1] / times[0], Bound::at_least, 0.95,
               fmt::format("{:.0f} and {:.0f} GFLOP/s", rate(times[0]), rate(times[1])));

    het::Buffer<std::int8_t> bytes(context, n, n);
    const het::Buffer<std::int32_t> sums(context, n, n);
    std::ranges::transform(as, bytes.write().begin(),
                           [](float x) { return static_cast<std::int8_t>(x * 127); });
    const double integer =
        race({[&] { het::gemm(context, bytes, bytes, sums, {}, on_cpu).wait(); }}, 0.1)[0];
    report.add("cpu gemm 2048: int8 speed over float32", times[0] / integer,
               fmt::format("{:.0f} GOP/s", rate(integer)));
}

/// The same steps as gemm_peer.py's. One row of the result is checked.
double median_gemm_time(het::Context &context, const het::Job &on_cpu, std::size_t n,
                        double seconds) {
    auto as = random_floats(n * n, 1);
    auto bs = random_floats(n * n, 2);
    std::vector<float> cs(n * n);
    const het::Buffer a(context, as, n, n);
    const het::Buffer b(context, bs, n, n);
    const het::Buffer c(context, cs, n, n);
    const Run run = [&] { het::gemm(context, a, b, c, {}, on_cpu).wait(); };
    run();
    std::vector<double> times;
    for (double spent = 0; spent < seconds;) {
        spent += times.emplace_back(seconds_of(run));
    }
    std::vector<float> last_row(n);
    for (std::size_t index = 0; index < n * n; ++index) {
        last_row[index % n] += as[((n - 1) * n) + (index / n)] * bs[index];
    }
    expect_same(c.read().last(n), last_row, "gemm on the CPU");
    return median(times);
}

/// PyTorch is a process of its own, which goes through all sizes in its turn.
void gemm_against_pytorch(Report &report, het::Context &context, const het::Job &on_cpu) {
    constexpr std::array<std::size_t, 5> sizes{512, 1024, 2048, 4096, 8192};
    constexpr double seconds = 0.3;
    if (!python_has(report, "torch", "cpu gemm against PyTorch")) {
        return;
    }
    std::vector<std::string> command{python(), graph::sibling("het-peer-gemm.py"),
                                     std::to_string(seconds)};
    std::ranges::transform(sizes, std::back_inserter(command),
                           [](std::size_t n) { return std::to_string(n); });
    std::map<std::size_t, std::vector<double>> ours;
    std::map<std::size_t, std::vector<double>> theirs;
    for (int round = 0; round < 3; ++round) {
        const std::string output = graph::run_sibling("/usr/bin/env", command).output;
        std::istringstream last_line(output.substr(output.rfind('\n') + 1));
        for (const std::size_t n : sizes) {
            last_line >> theirs[n].emplace_back();
            ours[n].push_back(median_gemm_time(context, on_cpu, n, seconds));
        }
    }
    for (const std::size_t n : sizes) {
        report.add(
            fmt::format("cpu gemm {}: time over PyTorch", n), median(ours[n]) / median(theirs[n]),
            Bound::at_most, 1.1,
            fmt::format("{} and {}", duration(median(ours[n])), duration(median(theirs[n]))));
    }
}

/// Runs `body(first, last)` over equal parts of `size`, one on each of `threads`, `passes` times.
template <class Body> Run on_threads(unsigned threads, std::size_t size, int passes, Body body) {
    return [=] {
        std::vector<std::jthread> team;
        team.reserve(threads);
        for (unsigned index = 0; index < threads; ++index) {
            team.emplace_back([=] {
                for (int pass = 0; pass < passes; ++pass) {
                    body(size * index / threads, size * (index + 1) / threads);
                }
            });
        }
    };
}

void axpy_against_memory(Report &report, het::Context &context, const het::Job &on_cpu) {
    constexpr std::size_t n = 128U << 20U;
    constexpr int passes = 4; // so that starting the threads doesn't lower the ceiling
    auto xs = random_floats(n, 1);
    auto ys = xs;
    auto zs = xs;
    const het::Buffer x(context, xs);
    const het::Buffer y(context, ys);
    const unsigned threads = on_cpu.device.info().units;
    const float *const from = xs.data();
    float *const to = zs.data();
    const auto times = race({[&] {
                                 for (int pass = 0; pass < passes; ++pass) {
                                     het::axpy(context, 0.5F, x, y, on_cpu).wait();
                                 }
                             },
                             on_threads(threads, n, passes,
                                        [=](std::size_t first, std::size_t last) {
                                            std::copy(from + first, from + last, to + first);
                                        }),
                             on_threads(threads, n, passes,
                                        [=](std::size_t first, std::size_t last) {
                                            for (auto index = first; index < last; ++index) {
                                                to[index] += from[index];
                                            }
                                        })},
                            0.2);
    const auto rate = [](int streams, double seconds) {
        return 1e-9 * streams * passes * sizeof(float) * n / seconds;
    };
    const double ceiling = std::max(rate(2, times[1]), rate(3, times[2]));
    report.add("cpu axpy: bandwidth over the memory's", rate(3, times[0]) / ceiling,
               Bound::at_least, 0.9,
               fmt::format("{:.1f} GB/s; copy {:.1f}, add {:.1f}", rate(3, times[0]),
                           rate(2, times[1]), rate(3, times[2])));
}

} // namespace

void cpu_kernels(Report &report) {
    het::Context context;
    const het::Job on_cpu{.device = context.device("cpu0")};
    openblas_set_num_threads(static_cast<int>(on_cpu.device.info().units));
    gemm_against_pytorch(report, context, on_cpu);
    gemm_against_openblas(report, context, on_cpu);
    axpy_against_memory(report, context, on_cpu);
}

} // namespace bench
