// SPDX-License-Identifier: MIT
#include "opencl.hpp"

#include "../graph/program.hpp"

#include <fmt/core.h>

#include <cmath>
#include <iterator>
#include <map>
#include <sstream>

namespace bench::opencl {
namespace {

struct Line {
    std::string kind, kernel;
    std::vector<double> seconds; ///< for each driver
};

std::vector<Line> run_plain(Report &report, const std::string &part,
                            std::vector<std::string> drivers) {
    drivers.insert(drivers.begin(), {part, ""});
    const graph::Outcome outcome = graph::run_sibling("het-plain-opencl", drivers);
    if (outcome.absent) {
        report.skip("OpenCL programs on the " + part, outcome.output);
    }
    std::vector<Line> lines;
    std::istringstream output(outcome.output);
    for (std::string text; std::getline(output, text);) {
        std::istringstream words(text);
        std::string mark;
        if (Line line; words >> mark >> line.kind >> line.kernel && mark == "figure") {
            line.seconds.assign(std::istream_iterator<double>(words), {});
            lines.push_back(std::move(line));
        }
    }
    return lines;
}

/// Each line has the vendor's time, het's and, if it is installed, SOCL's. That has a process of
/// its own, since its workers never sleep.
std::vector<Line> measure_all(Report &report, const std::string &part, const std::string &vendor) {
    auto lines =
        run_plain(report, part, {vendor, graph::sibling("../lib/het/opencl/libhet-icd.so")});
    if (!lines.empty()) {
        const auto socl = run_plain(report, part, {"libsocl-1.3.so.0"});
        for (std::size_t index = 0; index < socl.size(); ++index) {
            lines.at(index).seconds.push_back(socl[index].seconds.at(0));
        }
    }
    return lines;
}

struct Kind {
    const char *title;
    std::optional<double> each, mean; ///< targets for het's speed over the vendor's
};

void report_all(Report &report, const std::string &part, const std::vector<Line> &lines,
                const std::map<std::string, Kind> &kinds) {
    const auto add = [&](const std::string &name, double speed, std::optional<double> target,
                         const std::string &detail) {
        const std::string title = fmt::format("{} {}: speed", part, name);
        target ? report.add(title, speed, Bound::at_least, *target, detail)
               : report.add(title, speed, detail);
    };
    for (const auto &[name, kind] : kinds) {
        std::array<double, 2> logarithms{};
        int count = 0;
        for (const auto &[of_kind, kernel, seconds] : lines) {
            if (of_kind != name) {
                continue;
            }
            add(kernel + ", " + kind.title, seconds[0] / seconds[1], kind.each,
                fmt::format("{}; the vendor {}{}", duration(seconds[1]), duration(seconds[0]),
                            seconds.size() > 2 ? "; SOCL " + duration(seconds[2]) : ""));
            logarithms[0] += std::log(seconds[0] / seconds[1]);
            logarithms[1] += std::log(seconds[0] / seconds.back());
            ++count;
        }
        if (count > 1) {
            add(fmt::format("geometric mean, {}", kind.title), std::exp(logarithms[0] / count),
                kind.mean,
                lines[0].seconds.size() > 2
                    ? fmt::format("SOCL {:.2f}", std::exp(logarithms[1] / count))
                    : "");
        }
    }
}

} // namespace

void against_pocl(Report &report) {
    report_all(report, "cpu", measure_all(report, "cpu", "libpocl.so.2"),
               {{"enqueue", {"enqueued"}},
                {"finish", {"waited for"}},
                {"resident", {"resident", std::nullopt, 1}},
                {"trip", {"from the host", std::nullopt, 1}}});
}

void against_nvidia(Report &report) {
    report_all(report, "gpu", measure_all(report, "gpu", "libnvidia-opencl.so.1"),
               {{"enqueue", {"enqueued", 1}},
                {"finish", {"waited for", 1}},
                {"resident", {"resident", 1 / 1.05, 1 / 1.05}},
                {"trip", {"from the host", std::nullopt, 2}}});
}

} // namespace bench::opencl
