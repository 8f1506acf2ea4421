// SPDX-License-Identifier: MIT
// The whole of `het sim`, from reading a file to its report, on very many jobs.
#include "../graph/program.hpp"
#include "base/save.hpp"
#include "sim.hpp"

#include <fmt/core.h>

#include <fstream>
#include <random>

namespace bench::sim {
namespace {

/// Eight CPUs in the host's memory, and 56 GPUs whose links share it.
constexpr std::string_view platform = R"(
memory = [{ name = "host", bandwidth = "200 GB/s" }, { name = "hbm#", count = 56 }]
link = [{ between = ["host", "hbm#"], count = 56, bandwidth = "25 GB/s", setup = "4 us" }]
device = [{ name = "cpu#", count = 8, kind = "cpu", power = "100 W" },
          { name = "gpu#", count = 56, kind = "gpu", memory = "hbm#", power = "300 W" }]
)";

/// Layers of 256 jobs, each with two inputs from the layer before.
void write_workload(std::FILE *file, std::size_t jobs) {
    constexpr std::size_t width = 256;
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
    fmt::print(file, "{{\"task\": [\n");
    for (std::size_t job = 0; job < jobs; ++job) {
        const auto input = [&] { return (((job / width) - 1) * width) + (random() % width); };
        const std::string after =
            job < width ? "" : fmt::format(R"("t{}", "t{}")", input(), input());
        const auto microseconds = 500 + (random() % 1000);
        fmt::print(
            file,
            R"({{"name": "t{}", "cost": {{"cpu": "{} us", "gpu": "{} us"}}, "output": "1 MB", "after": [{}]}}{})"
            "\n",
            job, 2 * microseconds, microseconds, after, job + 1 < jobs ? "," : "]}");
    }
}

} // namespace

void scale(Report &report) {
    const std::string machine = folder() / "64-devices.toml";
    const std::string workload = folder() / "many-jobs.json";
    het::core::save_text(machine, platform);
    std::ofstream("/proc/self/clear_refs") << 5; // a child starts with its parent's peak of memory
    double peak = 0;
    for (const std::string policy : {"het-plan", "het-queue"}) {
        std::vector<double> times;
        for (const std::size_t jobs : {250'000, 1'000'000}) {
            het::core::save_file(workload, [&](std::FILE *file) { write_workload(file, jobs); });
            const auto outcome = graph::run_sibling(
                "het", {"sim", workload, "--platform", machine, "--policy", policy, "--json"});
            if (outcome.output.find(fmt::format("\"jobs\": {},", jobs)) == std::string::npos) {
                throw std::runtime_error("het sim didn't run all jobs: " + outcome.output);
            }
            times.push_back(outcome.cpu_seconds);
            peak = std::max(peak, outcome.peak_bytes);
        }
        report.add(policy + ": seconds for a million jobs", times[1], Bound::at_most, 30,
                   "CPU time, on 64 devices");
        report.add(policy + ": over four times a quarter's", times[1] / (4 * times[0]),
                   Bound::at_most, 1.25, "250,000 take " + duration(times[0]));
    }
    report.add("GB for a million jobs", peak * 1e-9, Bound::at_most, 2,
               "the most that was resident");
    std::filesystem::remove(workload);
}

} // namespace bench::sim
