// SPDX-License-Identifier: MIT
// The first calls of a new process with an empty store: placed by het, and on each device by name.
#include "../graph/program.hpp"
#include "../harness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <iterator>
#include <sstream>

namespace bench {
namespace {

constexpr std::array<std::size_t, 3> counts{1, 10, 100};

struct Case {
    const char *kernel;
    int size;
    bool has_started_cuda = false;
};

/// The processes that ran a case in one way.
class Samples {
public:
    /// Returns the seconds until its last result.
    double run(const Case &what, const char *device, double limit) {
        const char *const state = std::getenv("HET_STATE_DIR");
        std::filesystem::remove_all(state != nullptr ? state : "");
        std::vector<std::string> arguments{what.kernel, std::to_string(what.size), device,
                                           std::to_string(limit)};
        if (what.has_started_cuda) {
            arguments.emplace_back("cuda");
        }
        std::istringstream output(graph::run_sibling("het-first-calls", arguments).output);
        const std::chrono::duration<double> gone =
            std::chrono::steady_clock::now().time_since_epoch();
        std::vector<double> times(std::istream_iterator<double>{output}, {});
        exits_.push_back(gone.count() - times.back());
        most_bytes_ = std::max(most_bytes_, times.at(times.size() - 2));
        times.resize(times.size() - 2);
        for (std::size_t index = 0; index < counts.size(); ++index) {
            const std::size_t count = counts.at(index);
            results_.at(index).push_back(count <= times.size() ? times[count - 1] : INFINITY);
        }
        return times.back();
    }

    /// Infinite if it was stopped before then.
    [[nodiscard]] double result(std::size_t index) const { return median(results_.at(index)); }
    [[nodiscard]] double exit() const { return median(exits_); }
    [[nodiscard]] double most_bytes() const { return most_bytes_; }

private:
    std::array<std::vector<double>, counts.size()> results_;
    std::vector<double> exits_;
    double most_bytes_ = 0;
};

void compare(Report &report, const Case &what, const std::string &name) {
    constexpr int rounds = 3;
    constexpr double no_limit = 1e3;
    Samples placed;
    Samples cpu;
    Samples gpu;
    for (int round = 0; round < rounds; ++round) {
        // The CPU is stopped once it has lost.
        cpu.run(what, "cpu0", gpu.run(what, "gpu0", no_limit));
        placed.run(what, "", no_limit);
    }
    for (std::size_t index = 0; index < counts.size(); ++index) {
        const double on_cpu = cpu.result(index);
        report.add(fmt::format("{} x {}: over the better device", counts.at(index), name),
                   placed.result(index) / std::min(on_cpu, gpu.result(index)), Bound::at_most, 1.15,
                   fmt::format("{}; CPU {}, GPU {}", duration(placed.result(index)),
                               std::isinf(on_cpu) ? "stopped" : duration(on_cpu),
                               duration(gpu.result(index))));
    }
    report.add(name + ": MiB beside the arrays", placed.most_bytes() / (1U << 20U), Bound::at_most,
               512, "");
    report.add(fmt::format("{}: time to exit over the GPU's", name), placed.exit() / gpu.exit(),
               fmt::format("{}; CPU {}, GPU {}", duration(placed.exit()), duration(cpu.exit()),
                           duration(gpu.exit())));
}

} // namespace

void first_calls(Report &report) {
    const bool has_gpu = find_device(het::Context(), "gpu0").has_value();
    for (const Case &what : {Case{"gemm", 1024}, Case{"gemm", 4096}, Case{"gemm", 8192},
                             Case{"bodies", 65536}, Case{"gemm", 4096, true}}) {
        const auto name = fmt::format("{} {}{}", what.kernel, what.size,
                                      what.has_started_cuda ? " beside CUDA" : "");
        if (!report.wants(name)) {
            continue;
        }
        has_gpu ? compare(report, what, name) : report.skip(name, "this machine has no GPU");
    }
}

} // namespace bench
