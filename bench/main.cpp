// SPDX-License-Identifier: MIT
// het-bench FILE.json [AREA]
#include "harness.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

struct Benchmark {
    std::string_view area;
    void (*run)(bench::Report &);
};

constexpr std::array benchmarks{
    Benchmark{"kernels", bench::cpu_kernels},
#ifdef HET_BENCH_CUDA
    Benchmark{"kernels", bench::gpu_kernels},
#endif
    Benchmark{"placement", bench::gemm_placement},
};

void write_json(const bench::Report &report, const std::string &file) {
    auto list = nlohmann::ordered_json::array();
    for (const bench::Figure &figure : report.figures()) {
        list.push_back(
            {{"area", figure.area},
             {"name", figure.name},
             {"value", figure.value},
             {"target", figure.target ? nlohmann::ordered_json(*figure.target) : nullptr},
             {"met", figure.met}});
    }
    if (!(std::ofstream(file) << list.dump(2) << '\n' << std::flush)) {
        throw std::runtime_error("can't write " + file);
    }
}

int run(const std::string &file, std::string_view area) {
    if (!area.empty() && std::ranges::count(benchmarks, area, &Benchmark::area) == 0) {
        fmt::print(
            stderr,
            "het-bench: there are no benchmarks in the area '{}'; try kernels or placement\n",
            area);
        return 2;
    }
    // Each benchmark starts with no profiles, and the user's own are left alone.
    const std::string state = file + ".state";
    setenv("HET_STATE_DIR", state.c_str(), 1);
    for (const het::Context context; const het::Device &device : context.devices()) {
        fmt::print("{}: {}, {} units\n", device.info().name, device.info().description,
                   device.info().units);
    }
    bench::Report report;
    for (const Benchmark &benchmark : benchmarks) {
        if (area.empty() || area == benchmark.area) {
            std::filesystem::remove_all(state);
            report.begin(std::string(benchmark.area));
            benchmark.run(report);
        }
    }
    std::filesystem::remove_all(state);
    write_json(report, file);
    return 0;
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fmt::print(stderr, "usage: het-bench FILE.json [AREA]\n");
        return 2;
    }
    try {
        return run(argv[1], argc == 3 ? argv[2] : "");
    } catch (const std::exception &error) {
        fmt::print(stderr, "het-bench: {}\n", error.what());
        return 1;
    }
}
