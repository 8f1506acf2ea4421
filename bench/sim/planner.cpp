// SPDX-License-Identifier: MIT
// het's planner against HEFT and PEFT, on random graphs and on real ones.
#include "document/document.hpp"
#include "input/load.hpp"
#include "layered.hpp"
#include "policies/policies.hpp"
#include "sim.hpp"

#include <fmt/core.h>

#include <ctime>
#include <fstream>
#include <sstream>

namespace bench::sim {
namespace {

namespace policy = het::core::policy;
using het::core::Seconds;
using policy::TaskGraph;

const std::string data = HET_SHARED_DATA "/";

/// Four nodes of eight cores. Their queued links share the bandwidth of the host's memory, which
/// the planner can't see.
constexpr std::string_view cluster = R"(
memory = [{ name = "host", bandwidth = "250 MB/s" }, { name = "mem#", count = 4 }]
link = [{ between = ["host", "mem#"], count = 4, bandwidth = "125 MB/s", setup = "100 us" }]
device = [{ name = "node#", count = 4, kind = "cpu", units = 8, memory = "mem#" }]
)";

/// het's makespans over those of one other planner.
struct Ratios {
    double logarithms = 0, best = HUGE_VAL, worst = 0;
    std::size_t count = 0, losses = 0;

    void add(double ratio) {
        logarithms += std::log(ratio);
        best = std::min(best, ratio);
        worst = std::max(worst, ratio);
        losses += ratio > 1 + 1e-9 ? 1 : 0;
        ++count;
    }
    [[nodiscard]] double mean() const { return std::exp(logarithms / static_cast<double>(count)); }
    [[nodiscard]] std::string text() const {
        return fmt::format("{:.3f} to {:.3f}, worse in {}", best, worst, losses);
    }
};

struct Makespans {
    Seconds het, heft, peft;
};

struct Tally {
    Ratios heft, peft;

    void add(const Makespans &makespans) {
        heft.add(makespans.het / makespans.heft);
        peft.add(makespans.het / makespans.peft);
    }
    void print(Report &report, const std::string &name) const {
        report.add(name + ": over HEFT's", heft.mean(),
                   fmt::format("{} runs, {}; over PEFT's {:.3f}, {}", heft.count, heft.text(),
                               peft.mean(), peft.text()));
    }
};

/// For a graph that has no platform to be simulated on. `slowest` is in seconds of CPU time.
Makespans planned(const TaskGraph &graph, double &slowest) {
    const std::clock_t start = std::clock();
    const Seconds own = policy::plan_graph(graph, {}, {}, HUGE_VAL).makespan;
    slowest = std::max(slowest, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    return {own, policy::heft(graph).makespan, policy::peft(graph).makespan};
}

Makespans simulated(const het::sim::Scenario &scenario) {
    using het::sim::Policy;
    const auto by = [&](Policy chosen) { return simulate(scenario, {chosen}).run.makespan; };
    return {by(Policy::het_plan), by(Policy::heft), by(Policy::peft)};
}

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
            task.costs.at(device) = {.time = Seconds(microseconds * 1e-6), .slots = 1};
        }
    }
    return task;
}

/// On the machine that those were measured on, with 24 cores.
TaskGraph cholesky_graph(std::size_t tiles, std::uint64_t side) {
    const std::uint64_t bytes = side * side * sizeof(float);
    const auto latencies = matrix_in("sirocco.latency");
    const auto bandwidths = matrix_in("sirocco.bandwidth");
    TaskGraph graph{.devices = {{24, 0}, {1, 1}, {1, 2}, {1, 3}, {1, 4}}};
    for (std::size_t from = 0; from < graph.devices.size(); ++from) {
        auto &links = graph.links.emplace_back(graph.devices.size());
        for (std::size_t to = 0; to < links.size(); ++to) {
            if (from != to) {
                links[to] = {.latency = Seconds(latencies.at(from).at(to) * 1e-6),
                             .seconds_per_byte = 1e-6 / bandwidths.at(from).at(to),
                             .queued = true};
            }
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
                task.inputs.push_back({writers[tile], writers[tile]});
            }
        }
        graph.data.push_back({static_cast<double>(bytes)}); // task i makes datum i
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

/// The graphs in a clone of a public collection, or else the one sample of it beside the clone.
std::vector<std::string> graphs_in(const std::string &clone, std::string_view ending,
                                   const std::string &sample) {
    std::vector<std::string> files;
    std::error_code absent;
    for (const auto &entry : std::filesystem::recursive_directory_iterator(data + clone, absent)) {
        if (entry.path().string().ends_with(ending)) {
            files.push_back(entry.path());
        }
    }
    std::ranges::sort(files);
    return files.empty() ? std::vector{data + sample} : files;
}

void real_graphs(Report &report) {
    Tally all;
    const auto on = [&](const std::string &name, const auto &files, const char *platform) {
        Tally tally;
        for (const std::string &file : files) {
            const Makespans makespans = simulated(het::sim::load_scenario(file, platform));
            tally.add(makespans);
            all.add(makespans);
        }
        tally.print(report, name);
    };
    const auto workflows =
        graphs_in("WfInstances", ".json", "montage-chameleon-2mass-01d-001.json");
    on("WfInstances, 4 devices, 125 MB/s", workflows, "uniform:4:125MB/s");
    on("WfInstances, 16 devices, 10 GB/s", workflows, "uniform:16:10GB/s");
    on("DAGBench, own networks",
       graphs_in("dagbench", "/graph.json", "gpt2_tensor_sh12_prefill.json"), "");

    Tally shared;
    Tally unchecked;
    for (const std::string &file : workflows) {
        const auto scenario = het::sim::parse_scenario(
            het::core::document::read_file(file, het::sim::max_workload_bytes), file,
            het::core::model::parse_platform(cluster, "cluster"));
        Makespans makespans = simulated(scenario);
        shared.add(makespans);
        all.add(makespans);
        makespans.het =
            follow(scenario, make_plan(scenario, het::sim::Policy::het_plan, {})).makespan;
        unchecked.add(makespans);
    }
    shared.print(report, "WfInstances, cluster");
    unchecked.print(report, "The same, chosen without simulating");
    all.print(report, "real graphs");
    report.add("real graphs: over HEFT's or PEFT's, worst",
               std::max(all.heft.worst, all.peft.worst), Bound::at_most, 1, "simulated");

    Tally cholesky;
    double ignored = 0;
    for (const std::size_t tiles : {8, 12, 16}) {
        for (const std::uint64_t side : {320, 640, 960, 1440}) {
            cholesky.add(planned(cholesky_graph(tiles, side), ignored));
        }
    }
    cholesky.print(report, "Cholesky, measured tiles");
}

} // namespace

void planner(Report &report) {
    Tally all;
    double slowest = 0;
    for (const std::size_t tasks : {50, 200, 1000}) {
        for (const std::size_t devices : {4, 16}) {
            for (const double ratio : {0.1, 1.0, 5.0}) {
                Tally tally;
                for (unsigned seed = 0; seed < 20; ++seed) {
                    const Makespans makespans =
                        planned(layered_graph(seed, tasks, devices, ratio), slowest);
                    tally.add(makespans);
                    all.add(makespans);
                }
                tally.print(report,
                            fmt::format("{} tasks, {} devices, copies {}", tasks, devices, ratio));
            }
        }
    }
    report.add("random graphs: over HEFT's, geometric mean", all.heft.mean(), Bound::at_most, 0.95,
               fmt::format("{} graphs; over PEFT's {:.3f}", all.heft.count, all.peft.mean()));
    report.add("random graphs: over HEFT's or PEFT's, worst",
               std::max(all.heft.worst, all.peft.worst), Bound::at_most, 1, "planned");
    report.add("seconds to plan 1,000 tasks, worst", slowest, Bound::at_most, 1, "CPU time");
    if (std::filesystem::exists(data)) {
        real_graphs(report);
    } else {
        report.skip("WfInstances, DAGBench and Cholesky with measured tiles",
                    "there is no " + data);
    }
}

} // namespace bench::sim
