// SPDX-License-Identifier: MIT
#include "tools/het/text.hpp"

#include "report/summary.hpp"

#include <fmt/core.h>

#include <ranges>

namespace het::sim {
namespace {

constexpr std::size_t most_rows = 12;

std::string time_text(Seconds time) { return cli::si(time.count(), "s"); }
std::string percent(double part) { return fmt::format("{:.1f}%", 100 * part); }

Table device_table(const Report &report) {
    Table table{{"DEVICE", "KIND", "JOBS", "BUSY", "ENERGY"}};
    for (std::size_t index = 0; const Summary::Use &use : report.summary.devices) {
        const model::Kind kind = report.scenario.platform.devices[index].kind;
        table.push_back({use.name, model::kind_names.at(static_cast<std::size_t>(kind)),
                         std::to_string(use.count), percent(use.utilisation),
                         cli::si(report.outcome.run.device_joules[index++].value, "J")});
    }
    return table;
}

/// A row for each of the first `items`, and one that counts the rest.
template <class Items, class Row>
Table table_of(cli::Row headings, const Items &items, const Row &row) {
    Table table{std::move(headings)};
    for (const auto &item : items | std::views::take(most_rows)) {
        table.push_back(row(item));
    }
    if (items.size() > most_rows) {
        table.push_back({fmt::format("and {} more", items.size() - most_rows)});
    }
    return table;
}

} // namespace

Table headline(const Report &report) {
    const Run &run = report.outcome.run;
    const Summary &summary = report.summary;
    Table rows{{"workload", fmt::format("{}, {} jobs", report.scenario.workload.name,
                                        report.scenario.workload.size())},
               {"platform", report.scenario.platform.name},
               {"policy", report.policy_name()},
               {"makespan", time_text(run.makespan) + " (simulated)"},
               {"lower bound", time_text(summary.lower_bound)},
               {"energy", cli::si(run.joules.value, "J (simulated)")}};
    if (summary.with_deadline != 0) {
        rows.push_back(
            {"deadlines missed", fmt::format("{} of {}", run.missed, summary.with_deadline)});
    }
    if (!summary.blame.empty()) {
        const auto &[resource, limit, time] = summary.blame.front();
        rows.push_back({"bound by", fmt::format("{} {}", resource, limit)});
    }
    for (const std::string &warning : summary.warnings) {
        rows.push_back({"warning", warning});
    }
    return rows;
}

std::vector<Table> tables_of(const Report &report) {
    const Run &run = report.outcome.run;
    const Summary &summary = report.summary;
    const auto name = [&](Id task) { return report.scenario.workload.tasks[task].name; };
    std::vector<Table> tables{
        table_of({"WAITED FOR", "ITS", "TIME", "OF THE MAKESPAN"}, summary.blame,
                 [&](const Summary::Blame &each) -> cli::Row {
                     return {each.resource, std::string(each.limit), time_text(each.time),
                             percent(each.time / run.makespan)};
                 }),
        device_table(report),
        table_of({"LINK OR FABRIC", "CARRIED", "USED"}, summary.ways,
                 [](const Summary::Use &each) -> cli::Row {
                     return {each.name, cli::si(each.bytes, "B"), percent(each.utilisation)};
                 }),
        table_of({"TASK", "DEADLINES", "MISSED", "SLOWEST"}, summary.deadlines,
                 [&](const auto &entry) -> cli::Row {
                     const auto &[jobs, missed, slowest] = entry.second;
                     return {name(entry.first), std::to_string(jobs), std::to_string(missed),
                             time_text(slowest)};
                 }),
        table_of({"TASK", "STALLED BY A FULL BUFFER"}, summary.stalls,
                 [&](const auto &entry) -> cli::Row {
                     return {name(entry.first), time_text(entry.second)};
                 }),
        {{"THERMAL ZONE", "PEAK", "THROTTLED"}}};
    for (std::size_t zone = 0; zone < run.heat.size(); ++zone) {
        tables.back().push_back({report.scenario.platform.zones[zone].name,
                                 fmt::format("{:.1f} C", run.heat[zone].peak),
                                 time_text(run.heat[zone].throttled)});
    }
    tables.push_back({{"PARETO FRONT", "ENERGY"}});
    for (const Point &point : report.outcome.front) {
        tables.back().push_back({time_text(point.makespan), cli::si(point.joules.value, "J")});
    }
    std::erase_if(tables, [](const Table &table) { return table.size() == 1; });
    return tables;
}

void write_text(const Report &report, std::FILE *file) {
    cli::print_table(headline(report), file);
    for (const Table &table : tables_of(report)) {
        fmt::print(file, "\n");
        cli::print_table(table, file);
    }
}

void write_plan(const Report &report, std::FILE *file) {
    const auto &[platform, workload] = report.scenario;
    fmt::print(
        file,
        "# Jobs in the order that they start: each one's number in the graph, and its device.\n");
    for (const Placement &placement : plan_of(report.scenario, report.outcome.run)) {
        fmt::print(file, "{} {}\n", workload.jobs[placement.job].task,
                   platform.devices[placement.device].name);
    }
}

} // namespace het::sim
