// SPDX-License-Identifier: MIT
#include "report/chart.hpp"

#include "tools/het/text.hpp"

#include <fmt/core.h>

#include <set>

namespace het::sim {
namespace {

constexpr std::array palette{"#2b6cb0", "#dd8a1a", "#2f9e6e", "#8a5fc0", "#1aa3b8",
                             "#a8763e", "#d46aa6", "#7d9a22", "#5867d6", "#6b7785"};

const char *colour(std::size_t index) { return palette.at(index % palette.size()); }

struct Axis {
    double low, high;
    double from, to; ///< pixels
    const char *unit;
    bool logarithmic = false;

    [[nodiscard]] double at(double value) const {
        const double part = logarithmic ? std::log(value / low) / std::log(high / low)
                                        : (value - low) / (high - low);
        return from + ((to - from) * (part > 0 ? std::min(part, 1.0) : 0));
    }

    [[nodiscard]] std::vector<double> ticks() const {
        const double power = std::pow(10, std::floor(std::log10((high - low) / 3)));
        double step = power;
        for (const double factor : {2, 5, 10}) {
            step = (high - low) / step > 7 ? power * factor : step;
        }
        std::vector<double> values;
        for (int index = 0; index < 40; ++index) {
            const double value = logarithmic
                                     ? std::pow(10, std::ceil(std::log10(low) - 1e-9) + index)
                                     : step * (std::ceil(low / step) + index);
            if (value <= high * (1 + 1e-9)) {
                values.push_back(value);
            }
        }
        return values;
    }
};

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                       escaped(text));
}

std::string opening(double width, double height, std::string_view label) {
    return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", width, height,
                       label);
}

std::string x_grid(const Axis &x, double top, double bottom) {
    std::string svg;
    for (const double tick : x.ticks()) {
        svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x.at(tick), top, bottom);
        svg += text_at(x.at(tick), bottom + 16, "middle",
                       *x.unit != 0 ? cli::si(tick, x.unit) : fmt::format("{:g}", tick));
    }
    return svg;
}

std::string frame(const Axis &x, const Axis &y, std::string_view label, std::string_view below) {
    std::string svg = opening(x.to + 30, y.from + 42, label) + x_grid(x, y.to, y.from);
    for (const double tick : y.ticks()) {
        svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", x.from, y.at(tick), x.to);
        svg += text_at(x.from - 6, y.at(tick) + 4, "end", cli::si(tick, y.unit));
    }
    return svg + text_at((x.from + x.to) / 2, y.from + 36, "middle", below);
}

std::string dot(double x, double y, const char *fill, std::string_view title, double radius = 4) {
    return fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"><title>{}</title></circle>)", x, y,
        radius, fill, escaped(title));
}

std::string key_of(const char *fill, std::string_view name) {
    return fmt::format(R"(<li><i style="background:{}"></i>{}</li>)", fill, escaped(name));
}

/// A colour for each kernel, in the order that they appear.
class Colours {
public:
    const char *of(const Task &task) {
        const std::string &name = task.work.kernel.empty() ? task.name : task.work.kernel;
        const auto [entry, fresh] = indices_.try_emplace(name, indices_.size());
        if (fresh && indices_.size() <= palette.size()) {
            keys_ += key_of(colour(entry->second), name);
        }
        return colour(entry->second);
    }
    /// Colours that stand for several kernels have no key.
    [[nodiscard]] std::string keys() const {
        return indices_.size() <= palette.size() ? keys_ : "";
    }

private:
    std::unordered_map<std::string_view, std::size_t> indices_;
    std::string keys_;
};

/// Spans that start within a pixel of each other are drawn as one.
std::string bars(const Workload &workload, const Track &track, const Axis &x, double y,
                 double height, Colours &colours) {
    std::string svg;
    for (auto next = track.spans.begin(); next != track.spans.end();) {
        const Span &first = **next;
        const double left = x.at(first.start.count());
        Seconds end{};
        bool late = false;
        std::size_t count = 0;
        for (; next != track.spans.end() && (count == 0 || x.at((*next)->end.count()) < left + 1.5);
             ++next, ++count) {
            end = (*next)->end;
            late = late || (!first.copy && is_late(workload.jobs[(*next)->job], end));
        }
        const char *fill = first.copy ? "#9aa5b1" : colours.of(workload.task_of(first.job));
        svg += fmt::format(
            R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>{}{}: {} from {}</title></rect>)",
            left, y, std::max(x.at(end.count()) - left - 0.3, 0.6), height, late ? "#e01b24" : fill,
            escaped(workload.name_of(first.job)),
            count > 1 ? fmt::format(" and {} more", count - 1) : "",
            cli::si((end - first.start).count(), "s"), cli::si(first.start.count(), "s"));
    }
    return svg;
}

/// At most so many bytes, and whole characters.
std::string shortened(const std::string &name, std::size_t most) {
    while (most < name.size() && (static_cast<unsigned char>(name[most]) & 0xc0U) == 0x80) {
        --most;
    }
    return name.size() > most ? name.substr(0, most) + "…" : name;
}

} // namespace

std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
        const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
        result += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return result;
}

std::string gantt_chart(const Report &report) {
    constexpr std::size_t most_tracks = 80;
    const Run &run = report.outcome.run;
    const std::vector<Track> tracks = tracks_of(report.scenario.platform, run);
    const std::size_t shown = std::min(tracks.size(), most_tracks);
    const double row = shown <= 12 ? 30 : 18;
    const double bottom = row * static_cast<double>(shown);
    const Axis x{0, std::max(run.makespan.count(), 1e-12), 150, 1150, "s"};
    std::string svg = opening(1180, bottom + 24, "Gantt chart") + x_grid(x, 0, bottom);
    Colours colours;
    for (std::size_t index = 0; index < shown; ++index) {
        const double y = row * static_cast<double>(index);
        svg += text_at(x.from - 6, y + (row / 2) + 4, "end", shortened(tracks[index].name, 20));
        svg += bars(report.scenario.workload, tracks[index], x, y + 2, row - 4, colours) + "\n";
    }
    return fmt::format(
        "{}</svg><ul>{}{}{}</ul>", svg, colours.keys(),
        run.missed != 0 ? key_of("#e01b24", "missed its deadline") : "",
        shown < tracks.size()
            ? fmt::format("<li>{} more tracks are in the trace</li>", tracks.size() - shown)
            : "");
}

std::string roofline_chart(const Report &report) {
    const auto &[platform, workload] = report.scenario;
    // By device and task: operations, and the time that they took.
    std::map<std::pair<Id, Id>, std::pair<double, Seconds>> done;
    std::vector<double> roofs(platform.devices.size());
    for (const Span &span : report.outcome.run.spans) {
        if (const model::Work &work = workload.task_of(span.job).work;
            !span.copy && work.ops > 0 && work.bytes > 0) {
            auto &[ops, time] = done[{span.where, workload.jobs[span.job].task}];
            ops += work.ops * span.size;
            time += span.end - span.start;
            roofs[span.where] =
                std::max(roofs[span.where], platform.devices[span.where].ops_per_s.at(
                                                static_cast<std::size_t>(work.precision)));
        }
    }
    double highest = 1e9;
    for (std::size_t device = 0; device < roofs.size(); ++device) {
        roofs[device] = roofs[device] > 0 ? roofs[device]
                                          : std::ranges::max(platform.devices[device].ops_per_s);
        highest = std::max(highest, roofs[device]);
    }
    const double top = std::pow(10, std::ceil(std::log10(highest * 1.2)));
    const Axis x{0.1, 1e4, 80, 550, "", true};
    const Axis y{top / 1e5, top, 290, 10, "OP/s", true};
    std::string svg = frame(x, y, "Roofline", "operations for each byte of memory");
    std::string keys;
    std::map<std::pair<double, double>, std::size_t> drawn; // like devices share a roof
    std::vector<const char *> fills(roofs.size());
    for (std::size_t device = 0; device < roofs.size(); ++device) {
        const double bandwidth = platform.devices[device].path.bytes_per_s;
        const auto [entry, fresh] = drawn.try_emplace({roofs[device], bandwidth}, drawn.size());
        fills[device] = colour(entry->second);
        if (fresh && roofs[device] > 0) {
            const double start = std::max(x.low, y.low / bandwidth);
            svg += fmt::format(
                R"(<path class="line" stroke="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}H{}"/>)",
                fills[device], x.at(start), y.at(std::min(start * bandwidth, roofs[device])),
                x.at(roofs[device] / bandwidth), y.at(std::min(x.high * bandwidth, roofs[device])),
                x.to);
            keys += key_of(fills[device], platform.devices[device].name);
        }
    }
    std::set<std::array<long, 2>> taken;
    for (const auto &[key, sum] : done) {
        const Task &task = workload.tasks[key.second];
        const double rate = sum.first / sum.second.count();
        const double across = x.at(task.work.ops / task.work.bytes);
        if (taken.insert({std::lround(across / 3), std::lround(y.at(rate) / 3)}).second) {
            svg += dot(across, y.at(rate), fills[key.first],
                       fmt::format("{} on {}: {}", task.name, platform.devices[key.first].name,
                                   cli::si(rate, "OP/s")));
        }
    }
    return fmt::format("{}</svg><ul>{}{}</ul>", svg, keys,
                       done.empty() ? "<li>No task states its operations and bytes.</li>" : "");
}

std::string pareto_chart(const Report &report, std::span<const Point> front) {
    const Run &run = report.outcome.run;
    std::vector points(front.begin(), front.end());
    points.push_back({run.makespan, run.joules, run.missed});
    const auto axis = [&](auto figure, double from, double to, const char *unit) {
        const auto [least, most] = std::ranges::minmax(points, {}, figure);
        const double margin =
            std::max({(figure(most) - figure(least)) / 10, figure(most) / 25, 1e-12});
        return Axis{std::max(figure(least) - margin, 0.0), figure(most) + margin, from, to, unit};
    };
    const Axis x = axis([](const Point &point) { return point.makespan.count(); }, 80, 550, "s");
    const Axis y = axis([](const Point &point) { return point.joules.value; }, 290, 10, "J");
    std::string line;
    std::string dots;
    for (const Point &point : points) {
        const bool own = &point == &points.back();
        const double across = x.at(point.makespan.count());
        const double up = y.at(point.joules.value);
        line += own ? "" : fmt::format("{}{:.1f} {:.1f}", line.empty() ? "M" : "L", across, up);
        dots += dot(across, up, colour(own ? 1 : 0),
                    fmt::format("{}, {}, {} deadlines missed", cli::si(point.makespan.count(), "s"),
                                cli::si(point.joules.value, "J"), point.missed),
                    own ? 6 : 3.5);
    }
    return fmt::format(R"({}<path class="line" stroke="{}" d="{}"/>{}</svg><ul>{}{}</ul>)",
                       frame(x, y, "Pareto plot", "makespan"), colour(0), line, dots,
                       key_of(colour(1), fmt::format("this run ({})", report.policy_name())),
                       front.empty() ? "<li>There are too many jobs for a search.</li>"
                                     : key_of(colour(0), "the best plans that the search found"));
}

} // namespace het::sim
