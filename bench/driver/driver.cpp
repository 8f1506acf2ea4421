// SPDX-License-Identifier: MIT
// het.ko and het-devd, from inside the test VM. The host's rival runs while the guest waits.
#include "driver.hpp"

#include "product.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace bench {
namespace {

namespace fs = std::filesystem;

/// Seconds, by the name that the guest gives them. The host's names start with "host ".
using Times = std::map<std::string, std::vector<double>>;

Times run_guest(const std::string &device, const std::string &benchmarks) {
    const fs::path programs = fs::canonical("/proc/self/exe").parent_path();
    const fs::path folder = programs.parent_path() / "bench-guest";
    fs::remove_all(folder);
    fs::create_directory(folder);
    // Through the environment, a path is never read by the shell.
    setenv("HET_BENCH_FOLDER", folder.c_str(), 1);
    const std::string command = fmt::format(
        R"(cd "$HET_BENCH_FOLDER" && exec ../../tools/vm/run --no-schedd --disk null --accel {} )"
        "--devd-arg=--threads=1 het-bench-guest {}",
        device, benchmarks);
    // NOLINTNEXTLINE(bugprone-command-processor): all of the command is ours
    std::unique_ptr<std::FILE, int (*)(std::FILE *)> guest(popen(command.c_str(), "re"), pclose);

    het::Context context({.struct_size = sizeof(het_context_desc), .cpu_threads = 1});
    std::map<std::size_t, ResidentProduct> products;
    Times times;
    unsigned turns = 0;
    for (std::array<char, 256> line{};
         guest && std::fgets(line.data(), line.size(), guest.get());) {
        std::string name;
        double value = 0;
        std::istringstream(line.data()) >> name >> value;
        if (name != "turn") {
            times[name].push_back(value);
            continue;
        }
        const auto side = static_cast<std::size_t>(value);
        const auto [product, is_new] = products.try_emplace(side, context, device, side);
        if (is_new) {
            times[fmt::format("host cold{}", side)].push_back(product->second.cold());
        }
        times[fmt::format("host warm{}", side)].push_back(product->second.warm());
        std::ofstream(folder / fmt::format("turn.{}", turns++)).flush();
    }
    if (!guest || pclose(guest.release()) != 0) {
        throw std::runtime_error("the guest's benchmarks failed");
    }
    fs::remove_all(folder);
    return times;
}

void report_product(Report &report, const Times &times, const std::string &where, std::size_t side,
                    std::optional<double> target) {
    for (const std::string state : {"warm", "cold"}) {
        const double guest = median(times.at(fmt::format("{}{}", state, side)));
        const double host = median(times.at(fmt::format("host {}{}", state, side)));
        const auto name = fmt::format("{} gemm {}, {}: guest over host", where, side, state);
        const auto detail = fmt::format("{} and {}", duration(guest), duration(host));
        if (target && state == "warm") {
            report.add(name, guest / host, Bound::at_most, *target, detail);
        } else {
            report.add(name, guest / host, detail);
        }
    }
}

} // namespace

void driver_on_cpu(Report &report) {
    const Times times = run_guest("cpu0", "null 2048");
    const auto time = [&](const char *name) { return times.at(name).front(); };
    const auto both = [&](const char *first, const char *second) {
        return fmt::format("{} and {}", duration(time(first)), duration(time(second)));
    };
    report.add("io_uring batches: rate over ioctl pairs", time("pair") / time("batched"),
               Bound::at_least, 5, both("batched", "pair") + " a job");
    report.add("null job: time over a virtio-blk read", time("pair") / time("disk"), Bound::at_most,
               1.5, both("pair", "disk"));
    for (const char *pages : {"huge", "small"}) {
        report.add(fmt::format("upload 4 MiB: {} pages over GEM", pages),
                   time(pages) / time("buffer"), both(pages, "buffer"));
    }
    report_product(report, times, "CPU", 2048, 1.2);
}

void driver_on_gpu(Report &report) {
    if (!find_device(het::Context(), "gpu0")) {
        report.skip("gemm through the driver on a GPU", "this machine has no GPU");
        return;
    }
    const Times times = run_guest("gpu0", "2048 4096");
    for (const std::size_t side : {2048, 4096}) {
        report_product(report, times, "GPU", side, std::nullopt);
    }
}

} // namespace bench
