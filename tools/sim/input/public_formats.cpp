// SPDX-License-Identifier: MIT
// Other projects' formats. Keys that say nothing of cost or order are passed over.
#include "base/text.hpp"
#include "input/builder.hpp"
#include "input/load.hpp"

#include <set>

namespace het::sim {
namespace {

/// DAGBench's costs are milliseconds, and so its links' speeds are bytes in one.
constexpr double milliseconds_in_a_second = 1e3;

Task timed_task(const Field &name, double seconds) {
    return {.name = std::string(name.name()), .work = {.wide = false}, .time = Seconds(seconds)};
}

void read_dependencies(const Field &specification, const Names &tasks, WorkloadBuilder &builder) {
    Names files("file");
    for (const Field file : specification.items("files")) {
        files.add(file["id"]);
        builder.add_datum({.bytes = file["sizeInBytes"].number(), .result = true});
    }
    for (const Field task : specification["tasks"].items()) {
        for (const Field file : task.items("outputFiles")) {
            const Id job = tasks.find(task["id"]);
            if (const Id other =
                    std::exchange(builder.workload.data[files.find(file)].producer, job);
                other != none && other != job) {
                file.refuse(
                    fmt::format("'{}' writes this file too", builder.workload.name_of(other)));
            }
        }
    }
    for (const Field task : specification["tasks"].items()) {
        const Id job = tasks.find(task["id"]);
        for (const Field parent : task.items("parents")) {
            builder.add_need(job, {tasks.find(parent)});
        }
        for (const Field child : task.items("children")) {
            builder.add_need(tasks.find(child), {job});
        }
        for (const Field file : task.items("inputFiles")) {
            Datum &datum = builder.workload.data[files.find(file)];
            if (datum.producer != job) {
                datum.result = false;
                builder.add_need(job, {datum.producer, files.find(file)});
            }
        }
    }
}

} // namespace

Workload read_wfformat(const Field &root, const Platform &platform) {
    if (const Field version = root["schemaVersion"]; version.name() != "1.5") {
        version.refuse(fmt::format("het reads WfFormat 1.5, not {}", version.name()));
    }
    const Field specification = root["workflow"]["specification"];
    Names tasks("task");
    std::vector<std::optional<Field>> runs;
    for (const Field task : specification["tasks"].items()) {
        runs.resize(tasks.add(task["id"]) + 1);
    }
    for (const Field run : root["workflow"]["execution"]["tasks"].items()) {
        if (std::exchange(runs[tasks.find(run["id"])], run)) {
            run["id"].refuse("this task has two run times");
        }
    }
    WorkloadBuilder builder(platform);
    for (const Field task : specification["tasks"].items()) {
        const auto &run = runs[builder.workload.size()];
        if (!run) {
            task.refuse(
                fmt::format("'{}' has no run time in workflow.execution.tasks", task["id"].name()));
        }
        Task timed = timed_task(task["id"], (*run)["runtimeInSeconds"].number());
        if (const auto cores = run->find("coreCount")) {
            timed.cores = static_cast<unsigned>(std::clamp(std::ceil(cores->number()), 1.0, 1e9));
        }
        builder.add_task(std::move(timed), task);
    }
    read_dependencies(specification, tasks, builder);
    return std::move(builder).finish();
}

Workload read_dagbench(const Field &root, const Platform &platform) {
    const Field graph = root["task_graph"];
    WorkloadBuilder builder(platform);
    Names tasks("task");
    for (const Field task : graph["tasks"].items()) {
        tasks.add(task["name"]);
        builder.add_task(timed_task(task["name"], task["cost"].number() / milliseconds_in_a_second),
                         task);
    }
    for (const Field edge : graph["dependencies"].items()) {
        const Id from = tasks.find(edge["source"]);
        builder.add_need(
            tasks.find(edge["target"]),
            {from, builder.add_datum({.bytes = edge["size"].number(), .producer = from})});
    }
    return std::move(builder).finish();
}

Platform read_dagbench_network(const Field &network) {
    Platform platform{.name = "the graph's own network"};
    Names nodes("node");
    for (const Field node : network["nodes"].items()) {
        if (nodes.add(node["name"]) == model::max_devices) {
            node.refuse(fmt::format("a platform has at most {} devices", model::max_devices));
        }
        const std::string name = core::lower_case(node["name"].name());
        platform.devices.push_back(plain_device(name, platform.add_memory({name})));
        platform.devices.back().speed = node["speed"].positive(Unit::ops);
    }
    std::set<std::pair<Id, Id>> joined;
    for (const Field edge : network["edges"].items()) {
        const Id from = nodes.find(edge["source"]);
        const Id to = nodes.find(edge["target"]);
        if (from != to && joined.emplace(std::min(from, to), std::max(from, to)).second) {
            add_parallel_link(platform, from, to,
                              edge["speed"].positive(Unit::bytes_per_s) * milliseconds_in_a_second);
        }
    }
    if (platform.devices.empty() || platform.connect()) {
        network.refuse("it needs nodes, and edges that connect them all");
    }
    return platform;
}

} // namespace het::sim
