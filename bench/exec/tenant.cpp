// SPDX-License-Identifier: MIT
#include "tenant.hpp"

#include "../python.hpp"
#include "sharing/status.hpp"

namespace bench::exec {
namespace {

std::vector<std::string> command_for(const std::vector<std::string> &options) {
    std::vector<std::string> words;
    if (!options.empty()) {
        words = {graph::sibling("het"), "exec"};
        words.insert(words.end(), options.begin(), options.end());
        words.emplace_back("--");
    }
    words.insert(words.end(), {python(), graph::sibling("het-exec-tenant.py")});
    return words;
}

} // namespace

Tenant::Tenant(const Rig &rig, const std::vector<std::string> &options,
               const std::vector<std::string> &workloads, bool repeatable)
    : process("/usr/bin/env", command_for(options), rig.daemon.dir()),
      runtime_dir_(rig.daemon.dir()), loading_(workloads.size() + (repeatable ? 1 : 0)) {
    if (repeatable) {
        process.tell("repeatable");
    }
    for (const std::string &workload : workloads) {
        process.tell("load {}", workload);
    }
}

double Tenant::await() {
    std::vector<double> answer;
    for (; loading_ > 0; --loading_) {
        answer = process.answer();
    }
    pid_ = answer.at(0);
    return answer.at(1);
}

double Tenant::stop(double from, double to) {
    steps = process.ask("rate {} {}", from, to).at(0); // this ends the repeat, which answers first
    return process.answer().at(0);
}

double Tenant::rate(const std::string &workload, double seconds) {
    start(workload);
    rest(seconds / 4);
    const double from = now();
    rest(seconds);
    return stop(from, now());
}

het::core::board::ProgramUse Tenant::use() const {
    for (const auto &row : het::core::board::read_status(runtime_dir_).usage.programs) {
        if (row.pid == pid_ && row.device[0] != '\0' && row.governed()) {
            return row;
        }
    }
    throw std::runtime_error("het-schedd doesn't list a program that runs under het exec");
}

} // namespace bench::exec
