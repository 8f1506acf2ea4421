// SPDX-License-Identifier: MIT
#include "energy.hpp"

#include "device/energy/counter.hpp"

#include <fmt/core.h>

#include <cmath>
#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;
using het::core::Clock;
using het::core::Seconds;

constexpr Seconds run_length{2.5};
constexpr auto rest = 900ms;
constexpr std::size_t elements = std::size_t{1} << 26U;

constexpr const char *source = R"(
kernel void arithmetic(global const float *x, global float *y) {
    const size_t i = get_global_id(0);
    float a = x[i], b = 1 - a;
    for (int step = 0; step < 1000; ++step) {
        a = 1 - 1.9f * a * a;
        b = 0.5f * b + a;
    }
    y[i] = b;
}
kernel void streaming(global const float *x, global float *y) {
    const size_t i = get_global_id(0);
    y[i] = 0.5f * y[i] + x[i];
}
kernel void divergent(global const float *x, global float *y) {
    const size_t i = get_global_id(0);
    uint n = as_uint(x[i]) % 100000 + 1, steps = 0;
    for (; n != 1 && steps < 400; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
    y[i] = steps;
}
)";

struct Bench {
    het::Context &context;
    het::Device gpu;
    het::core::energy::Counter &counter;

    /// The counter and the time, just after it has stepped.
    [[nodiscard]] std::pair<double, Clock::time_point> next_step() const {
        const auto before = counter.read();
        for (const auto limit = Clock::now() + 5s; Clock::now() < limit;) {
            if (const auto now = counter.read(); now != before) {
                return {now.value, Clock::now()};
            }
        }
        throw std::runtime_error("NVML's energy counter stands still");
    }

    /// What the GPU takes from the step before `run` to the step after it.
    [[nodiscard]] std::pair<double, Seconds> measure(const Run &run) const {
        const auto [before, start] = next_step();
        run();
        const auto [after, end] = next_step();
        return {after - before, end - start};
    }
};

/// A job on data that stays on the GPU.
struct Work {
    std::function<het::Event()> submit;
    std::function<std::vector<het_estimate>()> explain;
};

template <class... Args>
Work work_of(het::Context &context, const het::AnyKernel &kernel, const het::Job &job,
             const Args &...args) {
    return {[=, &context] { return context.submit(kernel, job, args...); },
            [=, &context] { return context.explain(kernel, job, args...); }};
}

void repeat(const Bench &bench, const Work &work, std::size_t jobs) {
    for (std::size_t job = 0; job < jobs; ++job) {
        work.submit();
    }
    bench.context.wait();
}

/// het sees `earlier` run for a while, and then predicts a longer run of `later`, a size that it
/// has never seen.
void predict(Report &report, const Bench &bench, const std::string &name, const Work &earlier,
             const Work &later) {
    repeat(bench, earlier, 1);
    for (const auto end = Clock::now() + 2s; Clock::now() < end;) {
        repeat(bench, earlier, 50);
    }
    std::this_thread::sleep_for(rest);

    const auto estimates = later.explain();
    const het_estimate &one = *std::ranges::find(estimates, 1, &het_estimate::chosen);
    const double jobs = std::ceil(run_length.count() / one.run_s);
    const double predicted = jobs * (one.joules + (bench.gpu.info().idle_watts * one.run_s));

    const auto [joules, time] =
        bench.measure([&] { repeat(bench, later, static_cast<std::size_t>(jobs)); });
    report.add(fmt::format("GPU energy, {}: error of prediction", name),
               std::abs(predicted - joules) / joules, Bound::at_most, 0.1,
               fmt::format("predicted {:.0f} J in {:.2f} s ({}), NVML {:.0f} J in {:.2f} s",
                           predicted, jobs * one.run_s,
                           one.energy_origin == HET_MEASURED ? "fitted" : "modelled", joules,
                           time.count()));
    std::this_thread::sleep_for(rest);
}

void predictions(Report &report, const Bench &bench) {
    auto values = random_floats(elements, 1);
    const het::Buffer<float> x(bench.context, values);
    const het::Buffer<float> y(bench.context, elements);
    for (const char *name : {"arithmetic", "streaming", "divergent"}) {
        const auto kernel = het::AnyKernel::opencl(name, source);
        const auto of_size = [&](std::size_t items) {
            return work_of(bench.context, kernel, {.range = items, .device = bench.gpu}, x.each(),
                           y.each());
        };
        predict(report, bench, name, of_size(elements), of_size(elements / 4 * 3));
    }
    const het::Buffer<float> a(bench.context, values, 8192, 8192);
    const het::Buffer<float> c(bench.context, 8192, 8192);
    const auto gemm = [&](std::size_t n) {
        return work_of(bench.context, het::AnyKernel::builtin("gemm"), {.device = bench.gpu},
                       a.tile(0, 0, n, n), a.tile(8192 - n, 0, n, n), c.tile(0, 0, n, n));
    };
    predict(report, bench, "gemm", gemm(5120), gemm(4096));
}

/// What some jobs took: the GPU by its counter, the CPU by het's model of it.
struct Bill {
    double gpu = 0, cpu = 0;
    double gpu_share = 0;
    Seconds time{};

    [[nodiscard]] double total() const { return gpu + cpu; }
    [[nodiscard]] std::string text() const {
        return fmt::format(
            "{:.0f}% on the GPU, {:.2f} s, GPU {:.0f} J measured + CPU {:.0f} J modelled",
            100 * gpu_share, time.count(), gpu, cpu);
    }
};

/// Runs `jobs` jobs, each no sooner than `period` after the last, once het has seen some of them.
Bill bill_of(const Bench &bench, const std::function<het::Event()> &job, int jobs,
             Clock::duration period) {
    Bill bill;
    const auto run = [&](int count) {
        bill = {};
        auto due = Clock::now();
        for (int index = 0; index < count; ++index) {
            for (const het_share &share : job().shares()) {
                const bool cpu = std::string_view(share.device).starts_with("cpu");
                (cpu ? bill.cpu : bill.gpu_share) += cpu ? share.joules : share.share / count;
            }
            std::this_thread::sleep_until(due += period);
        }
    };
    run(jobs / 3);
    std::this_thread::sleep_for(rest);
    const auto [joules, time] = bench.measure([&] { run(jobs); });
    bill.gpu = joules;
    bill.time = time;
    bill.cpu += bench.context.device("cpu0").info().idle_watts * time.count();
    return bill;
}

/// Frames arrive in pinned memory at a fixed rate, so finishing one early saves nothing.
void paced_frames(Report &report, const Bench &bench) {
    constexpr std::size_t size = elements / 2;
    het::Buffer<float> x(bench.context, 1, size, HET_BUFFER_PINNED);
    het::Buffer<float> y(bench.context, 1, size, HET_BUFFER_PINNED);
    std::ranges::fill(x.write(), 1);
    const auto bill = [&](het_goal goal) {
        std::ranges::fill(y.write(), 0);
        float frames = 0;
        const auto frame = [&] {
            x.update();
            auto event = het::axpy(bench.context, 1, x, y, {.goal = goal});
            y.update();
            ++frames;
            return event;
        };
        const Bill result = bill_of(bench, frame, 150, 20ms);
        expect_same(y.read(), std::vector(size, frames), "axpy on frames");
        return result;
    };
    const Bill time = bill(HET_GOAL_TIME);
    const Bill energy = bill(HET_GOAL_ENERGY);
    report.add("axpy, 50 frames/s: joules, energy over time", energy.total() / time.total(),
               Bound::at_most, 0.98,
               fmt::format("energy: {}; time: {}", energy.text(), time.text()));
}

/// The GPU draws far more than the CPU here, and is done so much sooner that it takes less.
void dense_product(Report &report, const Bench &bench) {
    constexpr std::size_t n = 4096;
    auto values = random_floats(n * n, 2);
    const het::Buffer<float> a(bench.context, values, n, n);
    const het::Buffer<float> c(bench.context, n, n);
    const auto bill = [&](const het::Job &job, int jobs) {
        return bill_of(bench, [&] { return het::gemm(bench.context, a, a, c, {}, job); }, jobs, {});
    };
    constexpr int jobs = 750;
    constexpr int cpu_jobs = 15;
    const Bill energy = bill({.goal = HET_GOAL_ENERGY}, jobs);
    const Bill cpu = bill({.device = bench.context.device("cpu0")}, cpu_jobs);
    report.add("gemm 4096, goal energy: share of the GPU", energy.gpu_share, Bound::at_least, 0.99,
               fmt::format("{} jobs: {}", jobs, energy.text()));
    report.add("gemm 4096: joules a job, energy over CPU only",
               (energy.total() / jobs) / (cpu.total() / cpu_jobs), Bound::at_most, 1,
               fmt::format("{} jobs on the CPU: {}", cpu_jobs, cpu.text()));
}

} // namespace

void gpu_energy(Report &report) {
    het::Context context;
    const auto gpu = find_device(context, "gpu0");
    const auto counter =
        gpu ? het::core::energy::open_nvml(std::to_array(gpu->info().uuid)) : nullptr;
    if (!gpu || !counter) {
        report.skip("energy predicted, and as a goal",
                    gpu ? "NVML has no energy counter for gpu0" : "this machine has no GPU");
        return;
    }
    for (const het::Device &device : context.devices()) {
        device.open();
    }
    const Bench bench{context, *gpu, *counter};
    predictions(report, bench);
    paced_frames(report, bench);
    dense_product(report, bench);
    const het_device_info info = gpu->info();
    report.add("GPU power: typical busy over idle", info.busy_watts / info.idle_watts,
               fmt::format("{:.0f} W, {:.0f} W, {:.2g} J a byte copied; source: {}",
                           info.busy_watts, info.idle_watts, info.joules_per_byte,
                           info.energy_source));
}

} // namespace bench
