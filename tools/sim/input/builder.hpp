// SPDX-License-Identifier: MIT
#pragma once

#include "document/document.hpp"
#include "workload.hpp"

namespace het::sim {

using core::document::Field;
using core::document::Unit;

/// The names of one sort of thing in a file.
class Names {
public:
    /// A sparse table saves cache misses among a million names.
    explicit Names(const char *what) : what_(what) { numbers_.max_load_factor(0.25); }

    /// Gives the name the next number.
    Id add(const Field &name);
    /// A text is a name, and a number is a place in the list.
    [[nodiscard]] Id find(const Field &name) const;

private:
    const char *what_;
    std::unordered_map<std::string_view, Id> numbers_;
};

/// Collects a workload's jobs in any order. The document that is being read must outlive it.
class WorkloadBuilder {
public:
    explicit WorkloadBuilder(const Platform &platform) : platform_(platform) {}

    /// Adds the task and a job for each repeat, and returns the first job.
    Id add_task(Task task, const Field &source);
    Id add_datum(const Datum &datum);
    void add_need(Id job, const Need &need);

    /// Sorts the jobs topologically, by release and then by the file's order. Refuses a cycle.
    Workload finish() &&;

    Workload workload;

private:
    /// `place` is none for the jobs that are on or behind a cycle.
    [[noreturn]] void refuse_cycle(const std::vector<Id> &place) const;
    void assign_home_memories();

    const Platform &platform_;
    std::vector<Field> sources_; ///< by task
    std::vector<std::pair<Id, Need>> needs_;
};

Workload read_het_format(const Field &root, const Platform &platform);
Workload read_wfformat(const Field &root, const Platform &platform);
Workload read_dagbench(const Field &root, const Platform &platform);
/// The network that comes with a DAGBench graph.
Platform read_dagbench_network(const Field &network);

core::document::Document parse_json(std::string_view text, const std::string &file);

} // namespace het::sim
