// SPDX-License-Identifier: MIT
// The simulator against this machine. het runs each case at a smaller and a larger size, and
// exports the platform. The size between is then predicted, and only after that is it run.
#include "../graph/kernels.hpp"
#include "base/save.hpp"
#include "device/energy/counter.hpp"
#include "examples/cholesky.hpp"
#include "input/load.hpp"
#include "report/summary.hpp"
#include "sim.hpp"

#include <fmt/core.h>

#include <numeric>
#include <ranges>
#include <thread>

namespace bench::sim {
namespace {

using namespace std::chrono_literals;
using het::core::Clock;
using het::core::Seconds;
using Matrix = het::Buffer<float>;

/// Jobs whose inputs are on the host, and whose output is wanted there.
struct Problem {
    std::deque<Matrix> buffers; ///< the last is the output, and an input too if it is the only one
    std::function<void()> submit;

    double run() {
        for (Matrix &input :
             buffers | std::views::take(std::max<std::ptrdiff_t>(std::ssize(buffers) - 1, 1))) {
            input.update();
        }
        return seconds_of([&] {
            submit();
            buffers.back().read();
        });
    }
};

Matrix random_matrix(het::Context &context, std::uint64_t rows, std::uint64_t cols,
                     std::uint32_t flags, float scale = 1) {
    static const std::vector<float> values = random_floats(1'000'003, 1);
    Matrix matrix(context, rows, cols, flags);
    for (std::span rest = matrix.write(); !rest.empty();) {
        const std::size_t count = std::min(rest.size(), values.size());
        std::ranges::transform(std::span(values).first(count), rest.begin(),
                               [&](float value) { return value * scale; });
        rest = rest.subspan(count);
    }
    return matrix;
}

/// It is so near the identity that its factor can be factored again, any number of times.
Problem cholesky_of(het::Context &context, std::uint64_t tiles, std::uint64_t side) {
    const std::uint64_t n = tiles * side;
    Problem problem;
    Matrix &a = problem.buffers.emplace_back(
        random_matrix(context, n, n, HET_BUFFER_PINNED, 0.1F / static_cast<float>(n)));
    const std::span elements = a.update();
    for (std::uint64_t index = 0; index < n; ++index) {
        elements[index * (n + 1)] = 1;
    }
    problem.submit = [&context, &a, side] { cholesky::Tiled<float>(context, a, side).factor(); };
    return problem;
}

Problem gemm_of(het::Context &context, std::uint64_t n, std::uint32_t flags) {
    Problem problem;
    const Matrix &a = problem.buffers.emplace_back(random_matrix(context, n, n, flags));
    const Matrix &b = problem.buffers.emplace_back(random_matrix(context, n, n, flags));
    const Matrix &c = problem.buffers.emplace_back(context, n, n, flags);
    problem.submit = [&] { het::gemm(context, a, b, c); };
    return problem;
}

Problem stream_of(het::Context &context, std::uint64_t count) {
    constexpr int rounds = 2000;
    Problem problem;
    const Matrix &in =
        problem.buffers.emplace_back(random_matrix(context, 1, count, HET_BUFFER_PINNED));
    const Matrix &out = problem.buffers.emplace_back(context, 1, count, HET_BUFFER_PINNED);
    problem.submit = [&context, &in, &out, count, churn = graph::churn_kernel()] {
        context.submit(churn, {.range = count}, int{rounds}, in.each(), out.each());
    };
    return problem;
}

struct Case {
    std::string name;
    std::array<std::uint64_t, 3> sizes; ///< the middle one is predicted
    std::function<Problem(std::uint64_t)> make;
};

/// The time of each run, for at least `length`.
std::vector<double> repeat(Problem &problem, Seconds length) {
    std::vector<double> times;
    for (const auto start = Clock::now(); times.size() < 3 || Clock::now() - start < length;) {
        times.push_back(problem.run());
    }
    return times;
}

/// What the GPU's counter gains from its step before `work` to its step after, and how long that
/// is.
std::pair<double, Seconds> metered(het::core::energy::Counter &counter, const Run &work) {
    const auto next_step = [&] {
        const auto before = counter.read();
        for (const auto limit = Clock::now() + 5s; Clock::now() < limit;) {
            if (const auto now = counter.read(); now != before) {
                return std::pair(now.value, Clock::now());
            }
        }
        throw std::runtime_error("NVML's energy counter stands still");
    };
    const auto [before, start] = next_step();
    work();
    const auto [after, end] = next_step();
    return {after - before, end - start};
}

struct Prediction {
    double seconds, joules; ///< the second of gpu0
    std::string binds;
};

Prediction predict(het::Context &context, const std::string &name, const Problem &problem) {
    const std::string stem = folder() / name;
    het::Graph(context, problem.submit).save(stem + ".json");
    het::sim::Scenario scenario =
        het::sim::load_scenario(stem + ".json", folder() / "platform.toml");
    auto &devices = scenario.platform.devices;
    // Measuring a device runs gemm too, perhaps at a size that is to be unseen.
    for (const het::sim::Task &task : scenario.workload.tasks) {
        for (auto &device : devices) {
            if (const auto known = device.measured.find(task.work.profile);
                known != device.measured.end()) {
                known->second.whole.restart(task.work.size);
                known->second.sliced.restart(task.work.size);
            }
        }
    }
    const het::sim::Outcome outcome = simulate(scenario, {.policy = het::sim::Policy::het_queue});
    const het::sim::Report report{scenario, outcome};
    het::core::save_file(stem + "-simulated.trace",
                         [&](std::FILE *file) { write_trace(report, file); });
    const auto gpu = static_cast<std::size_t>(
        std::ranges::find(devices, "gpu0", &het::core::model::Device::name) - devices.begin());
    const auto &blame = report.summary.blame.front();
    return {outcome.run.makespan.count(),
            gpu < devices.size() ? outcome.run.device_joules[gpu].value : 0,
            fmt::format("{} {}", blame.resource, blame.limit)};
}

void check(Report &report, const std::string &name, Problem &problem, const Prediction &predicted,
           het::core::energy::Counter *counter, Seconds length) {
    repeat(problem, length / 4);
    std::vector<double> times;
    const Run work = [&] { times = repeat(problem, length); };
    double joules = 0;
    if (counter != nullptr) {
        std::this_thread::sleep_for(300ms);
        const auto [rested, rest] = metered(*counter, [] { std::this_thread::sleep_for(300ms); });
        const auto [all, window] = metered(*counter, work);
        const double idle = window.count() - std::reduce(times.begin(), times.end());
        joules = (all - (rested / rest.count() * idle)) / static_cast<double>(times.size());
    } else {
        work();
    }
    const double seconds = median(times);
    report.add(name + ": error of predicted time", std::abs(predicted.seconds - seconds) / seconds,
               Bound::at_most, 0.15,
               fmt::format("simulated {}, bound by {}; measured {} ({} to {})",
                           duration(predicted.seconds), predicted.binds, duration(seconds),
                           duration(std::ranges::min(times)), duration(std::ranges::max(times))));
    if (counter != nullptr) {
        report.add(name + ": error of GPU energy", std::abs(predicted.joules - joules) / joules,
                   Bound::at_most, 0.15,
                   fmt::format("simulated {:.4g} J; NVML {:.4g} J a run, over {} runs",
                               predicted.joules, joules, times.size()));
    }
}

void compare(Report &report, het::Context &context, het::core::energy::Counter *counter,
             std::uint64_t shrink, Seconds length) {
    const std::vector<Case> cases{
        {"cholesky",
         {1536, 2048, 2560},
         [&](auto side) { return cholesky_of(context, side == 2048 ? 15 : 10, side / shrink); }},
        {"gemm",
         {6144, 8192, 10240},
         [&](auto n) { return gemm_of(context, n / shrink, HET_BUFFER_PINNED); }},
        {"gemm-pageable",
         {6144, 8192, 10240},
         [&](auto n) { return gemm_of(context, n / shrink, 0); }},
        {"stream", {32U << 20U, 64U << 20U, 128U << 20U}, [&](auto count) {
             return stream_of(context, count / shrink / shrink / shrink);
         }}};
    for (const het::Device &device : context.devices()) {
        device.open();
    }
    for (const Case &each : cases) {
        for (const std::uint64_t size : {each.sizes.front(), each.sizes.back()}) {
            Problem problem = each.make(size);
            repeat(problem, length / 2);
            std::this_thread::sleep_for(length / 3); // the meter sees the GPU at rest
        }
    }
    het::check(het_platform_save(context.get(), (folder() / "platform.toml").c_str()));
    for (const Case &each : cases) {
        Problem problem = each.make(each.sizes[1]);
        check(report, each.name, problem, predict(context, each.name, problem), counter, length);
    }
}

} // namespace

void against_silicon(Report &report) {
    het::Context context;
    const auto gpu = find_device(context, "gpu0/cuda");
    if (!gpu) {
        report.skip("predicted against measured", "this machine has no CUDA device");
        return;
    }
    const auto counter = het::core::energy::open_nvml(std::to_array(gpu->info().uuid));
    if (!counter) {
        report.skip("predicted GPU energy", "NVML has no energy counter for gpu0");
    }
    compare(report, context, counter.get(), 1, 2.4s);
}

void rehearse_silicon(Report &report) {
    het::Context context;
    compare(report, context, nullptr, 16, 0.2s);
}

} // namespace bench::sim
