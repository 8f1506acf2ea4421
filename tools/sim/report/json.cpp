// SPDX-License-Identifier: MIT
// The summary and the trace. The keys are a contract: only add to them.
#include "observe/trace/quote.hpp"
#include "report/summary.hpp"

#include <fmt/core.h>

namespace het::sim {
namespace {

using core::trace::quote;

/// `fields(item, index)` gives what is between one object's braces.
template <class Items, class Fields>
void put_list(std::FILE *file, std::string_view key, const Items &items, const Fields &fields) {
    fmt::print(file, ",\n  \"{}\": [", key);
    for (std::size_t index = 0; const auto &item : items) {
        fmt::print(file, "{}\n    {{{}}}", index != 0 ? "," : "", fields(item, index));
        ++index;
    }
    fmt::print(file, "{}]", items.empty() ? "" : "\n  ");
}

double microseconds(Seconds time) { return std::round(time.count() * 1e9) / 1e3; }

} // namespace

void write_json(const Report &report, std::FILE *file) {
    const Platform &platform = report.scenario.platform;
    const Workload &workload = report.scenario.workload;
    const Run &run = report.outcome.run;
    const Summary &summary = report.summary;
    const auto blame = [](const Summary::Blame &each, std::size_t) {
        return fmt::format(R"("resource": {}, "limit": "{}", "seconds": {})", quote(each.resource),
                           each.limit, each.time.count());
    };
    fmt::print(file, R"({{
  "origin": "simulated",
  "workload": {},
  "platform": {},
  "policy": "{}",
  "jobs": {},
  "makespan_s": {},
  "energy_j": {},
  "lower_bound_s": {},
  "deadlines": {},
  "deadline_misses": {},
  "binds": {})",
               quote(workload.name), quote(platform.name), report.policy_name(), workload.size(),
               run.makespan.count(), run.joules.value, summary.lower_bound.count(),
               summary.with_deadline, run.missed,
               summary.blame.empty() ? "null" : "{" + blame(summary.blame[0], 0) + "}");
    put_list(file, "critical_path", summary.blame, blame);
    put_list(file, "devices", summary.devices, [&](const Summary::Use &use, std::size_t index) {
        const model::Device &device = platform.devices[index];
        return fmt::format(
            R"("name": {}, "kind": "{}", "jobs": {}, "utilisation": {}, "energy_j": {}, "peak_ops_per_s": {})",
            quote(device.name), model::kind_names.at(static_cast<std::size_t>(device.kind)),
            use.count, use.utilisation, run.device_joules[index].value,
            std::ranges::max(device.ops_per_s));
    });
    put_list(file, "links", summary.ways, [](const Summary::Use &way, std::size_t) {
        return fmt::format(R"("name": {}, "bytes": {}, "utilisation": {})", quote(way.name),
                           way.bytes, way.utilisation);
    });
    put_list(file, "memories", platform.memories, [&](const auto &memory, std::size_t index) {
        return fmt::format(R"("name": {}, "peak_bytes": {})", quote(memory.name),
                           run.peak_bytes[index]);
    });
    put_list(file, "real_time", summary.deadlines, [&](const auto &entry, std::size_t) {
        const auto &[jobs, missed, slowest] = entry.second;
        return fmt::format(R"("task": {}, "jobs": {}, "missed": {}, "slowest_s": {})",
                           quote(workload.tasks[entry.first].name), jobs, missed, slowest.count());
    });
    put_list(file, "buffer_stalls", summary.stalls, [&](const auto &entry, std::size_t) {
        return fmt::format(R"("task": {}, "seconds": {})", quote(workload.tasks[entry.first].name),
                           entry.second.count());
    });
    put_list(file, "thermal", run.heat, [&](const Run::Heat &heat, std::size_t index) {
        return fmt::format(R"("name": {}, "peak_c": {}, "throttled_s": {})",
                           quote(platform.zones[index].name), heat.peak, heat.throttled.count());
    });
    put_list(file, "pareto", report.outcome.front, [](const Point &point, std::size_t) {
        return fmt::format(R"("makespan_s": {}, "energy_j": {}, "deadline_misses": {})",
                           point.makespan.count(), point.joules.value, point.missed);
    });
    put_list(file, "warnings", summary.warnings,
             [](const std::string &text, std::size_t) { return R"("text": )" + quote(text); });
    fmt::print(file, "\n}}\n");
}

void write_trace(const Report &report, std::FILE *file) {
    const auto &[platform, workload] = report.scenario;
    fmt::print(file,
               R"({{"otherData":{{"origin":"simulated"}},"displayTimeUnit":"ns","traceEvents":[)"
               "\n"
               R"({{"pid":1,"ph":"M","name":"process_name","args":{{"name":{}}}}})",
               quote(fmt::format("{} on {} (simulated)", workload.name, platform.name)));
    // Viewers take the thread with the process's number for its main one.
    for (unsigned tid = 2; const Track &track : tracks_of(platform, report.outcome.run)) {
        fmt::print(file,
                   ",\n"
                   R"({{"pid":1,"ph":"M","name":"thread_name","tid":{},"args":{{"name":{}}}}})",
                   tid, quote(track.name));
        for (const Span *span : track.spans) {
            const bool late = !span->copy && is_late(workload.jobs[span->job], span->end);
            fmt::print(
                file,
                ",\n"
                R"({{"pid":1,"ph":"X","tid":{},"ts":{:.3f},"dur":{:.3f},"cat":"{}","name":{},"args":{{"{}":{},"state":{},"late":{}}}}})",
                tid, microseconds(span->start), microseconds(span->end) - microseconds(span->start),
                span->copy ? "copy" : "launch", quote(workload.name_of(span->job)),
                span->copy ? "bytes" : "share", span->size, span->state, late);
        }
        ++tid;
    }
    fmt::print(file, "\n]}}\n");
}

} // namespace het::sim
