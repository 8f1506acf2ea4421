// SPDX-License-Identifier: MIT
// het's planner against HEFT with insertion, both by the makespan that they plan.
#include "input/load.hpp"
#include "layered.hpp"
#include "policies/policies.hpp"
#include "sim.hpp"

#include <fmt/core.h>

#include <ctime>
#include <fstream>
#include <numeric>
#include <sstream>

namespace bench::sim {
namespace {

namespace policy = het::core::policy;
using het::core::Seconds;
using policy::TaskGraph;

const std::string data = HET_SHARED_DATA "/";

struct Tally {
    std::vector<double> ratios;
    double slowest = 0; ///< seconds of CPU, for a graph of at most 1,000 tasks

    void add(const TaskGraph &graph) {
        const std::clock_t start = std::clock();
        const Seconds planned = policy::plan_graph(graph, {}, {}, HUGE_VAL).makespan;
        if (graph.tasks.size() <= 1000) {
            slowest = std::max(slowest, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
        }
        ratios.push_back(planned / policy::heft(graph).makespan);
    }

    /// Geometric, of those from `first` on.
    [[nodiscard]] double mean(std::size_t first = 0) const {
        const auto some = std::span(ratios).subspan(first);
        return std::exp(std::transform_reduce(some.begin(), some.end(), 0.0, std::plus(),
                                              [](double ratio) { return std::log(ratio); }) /
                        static_cast<double>(some.size()));
    }
};

/// The rows of numbers in a file, without its comments.
std::vector<std::vector<double>> matrix_in(const std::string &name) {
    std::ifstream file(data + name);
    std::vector<std::vector<double>> rows;
    for (std::string line; std::getline(file, line);) {
        if (std::istringstream words(line); !line.starts_with('#')) {
            rows.emplace_back(std::istream_iterator<double>(words),
                              std::istream_iterator<double>());
        }
    }
    return rows;
}

/// From one of StarPU's performance models: a tile kernel on a core, and on each of four GPUs.
TaskGraph::Task tile_task(const std::string &kernel, double bytes) {
    std::ifstream file(fmt::format("{}chol_model_{}.sirocco", data, kernel));
    TaskGraph::Task task{std::vector<std::optional<TaskGraph::Cost>>(5)};
    std::size_t device = 0;
    for (std::string line; std::getline(file, line);) {
        if (constexpr std::string_view heading = "# Model for cuda";
            line.starts_with("# Model for")) {
            device = line.starts_with(heading) ? 1 + std::stoul(line.substr(heading.size())) : 0;
        }
        std::string hash;
        double size = 0;
        double flops = 0;
        double microseconds = 0;
        if (std::istringstream(line) >> hash >> size >> flops >> microseconds && size == bytes) {
            task.costs.at(device) = {.time = Seconds(microseconds * 1e-6), .wide = false};
        }
    }
    return task;
}

/// On the machine that those were measured on, with 24 cores.
TaskGraph cholesky_graph(std::size_t tiles, std::uint64_t side) {
    const std::uint64_t bytes = side * side * sizeof(float);
    const auto latencies = matrix_in("sirocco.latency");
    const auto bandwidths = matrix_in("sirocco.bandwidth");
    TaskGraph graph{.slots = {24, 1, 1, 1, 1}};
    for (std::size_t from = 0; from < graph.slots.size(); ++from) {
        auto &links = graph.links.emplace_back();
        for (std::size_t to = 0; to < graph.slots.size(); ++to) {
            links.push_back({Seconds(latencies.at(from).at(to) * 1e-6),
                             from != to ? 1e-6 / bandwidths.at(from).at(to) : 0});
        }
    }
    using Tile = std::pair<std::size_t, std::size_t>;
    std::map<Tile, std::size_t> writers;
    std::map<std::string, TaskGraph::Task> kernels;
    const auto add = [&](const std::string &kernel, const std::vector<Tile> &used) {
        if (!kernels.contains(kernel)) {
            kernels[kernel] = tile_task(kernel, static_cast<double>(bytes * used.size()));
        }
        TaskGraph::Task &task = graph.tasks.emplace_back(kernels[kernel]);
        for (const Tile &tile : used) {
            if (writers.contains(tile)) {
                task.inputs.push_back({writers[tile], bytes});
            }
        }
        writers[used.back()] = graph.tasks.size() - 1;
    };
    for (std::size_t k = 0; k < tiles; ++k) {
        add("potrf", {{k, k}});
        for (std::size_t i = k + 1; i < tiles; ++i) {
            add("trsm", {{k, k}, {i, k}});
        }
        for (std::size_t j = k + 1; j < tiles; ++j) {
            add("syrk", {{j, k}, {j, j}});
            for (std::size_t i = j + 1; i < tiles; ++i) {
                add("gemm", {{i, k}, {j, k}, {i, j}});
            }
        }
    }
    return graph;
}

void public_graphs(Report &report, Tally &tally) {
    const auto from_file = [&](const std::string &name, const std::string &file) {
        const std::size_t first = tally.ratios.size();
        for (const char *platform :
             {"uniform:4:125MB/s", "uniform:16:125MB/s", "uniform:4:10GB/s", "uniform:16:10GB/s"}) {
            tally.add(het::sim::task_graph(het::sim::load_scenario(data + file, platform)));
        }
        report.add(name + ": makespan over HEFT's", tally.mean(first),
                   "4 and 16 like devices, at 125 MB/s and 10 GB/s");
    };
    from_file("Montage", "montage-chameleon-2mass-01d-001.json");
    from_file("GPT-2", "gpt2_tensor_sh12_prefill.json");
    tally.add(
        het::sim::task_graph(het::sim::load_scenario(data + "gpt2_tensor_sh12_prefill.json", "")));
    report.add("GPT-2 on its own network: over HEFT's", tally.ratios.back(), "12 devices");
    const std::size_t first = tally.ratios.size();
    for (const std::size_t tiles : {8, 12, 16}) {
        for (const std::uint64_t side : {320, 640, 960, 1440}) {
            tally.add(cholesky_graph(tiles, side));
        }
    }
    report.add("Cholesky, measured tiles: over HEFT's", tally.mean(first),
               "8, 12 and 16 tiles a side, of 320 to 1,440; 24 cores and 4 GPUs");
}

} // namespace

void planner(Report &report) {
    Tally tally;
    for (const std::size_t tasks : {50, 200, 1000}) {
        for (const std::size_t devices : {4, 16}) {
            const std::size_t first = tally.ratios.size();
            std::string each;
            for (const double ratio : {0.1, 1.0, 5.0}) {
                const std::size_t own = tally.ratios.size();
                for (unsigned seed = 0; seed < 20; ++seed) {
                    tally.add(layered_graph(seed, tasks, devices, ratio));
                }
                each += fmt::format(" {:.3f}", tally.mean(own));
            }
            report.add(fmt::format("{} tasks, {} devices: over HEFT's", tasks, devices),
                       tally.mean(first), "at communication 0.1, 1 and 5:" + each);
        }
    }
    if (std::filesystem::exists(data)) {
        public_graphs(report, tally);
    } else {
        report.skip("Montage, GPT-2 and Cholesky with measured tiles", "there is no " + data);
    }
    const std::string count = fmt::format("{} graphs", tally.ratios.size());
    report.add("all: makespan over HEFT's, geometric mean", tally.mean(), Bound::at_most, 0.95,
               count);
    report.add("all: makespan over HEFT's, worst", std::ranges::max(tally.ratios), Bound::at_most,
               1, count);
    report.add("seconds to plan 1,000 tasks, worst", tally.slowest, Bound::at_most, 1, "CPU time");
}

} // namespace bench::sim
