// SPDX-License-Identifier: MIT
// One program at a time: its results, its launches and its speed.
#include "exec.hpp"

namespace bench::exec {
namespace {

struct Case {
    const char *workload;
    const char *name;
    /// Some programs differ by a few percent from process to process.
    int processes = 1;
};

constexpr std::array cases{Case{"eager", "eager training"},
                           Case{"graphed", "graphed training"},
                           Case{"compiled", "compiled training", 2},
                           Case{"jax", "JAX"},
                           Case{"cupy", "CuPy"},
                           Case{"gpt2", "eager GPT-2 decoding", 4}};

struct Pair {
    Pair(const Rig &rig, const char *workload)
        : without(rig, plain, {workload}, true), with(rig, batch, {workload}, true) {}

    Tenant without, with;
};

void compare_speed(Report &report, const Case &each, std::deque<Pair> &pairs) {
    std::vector<double> without;
    std::vector<double> with;
    std::vector<double> ratios;
    for (Pair &pair : pairs) {
        rest(1); // until the daemon no longer takes the previous program for a rival
        // The speed of a core drifts by far more than the cost, so they take short turns.
        for (int round = 0; round < 20; ++round) {
            without.push_back(pair.without.process.ask("pace {}", each.workload).at(0));
            with.push_back(pair.with.process.ask("pace {}", each.workload).at(0));
            ratios.push_back(with.back() / without.back());
        }
    }
    report.add(fmt::format("alone, {}: time under het exec / plain", each.name), median(ratios),
               Bound::at_most, 1.02,
               fmt::format("{} / {} a step; the results are bit-identical", duration(median(with)),
                           duration(median(without))));
}

void compare_launches(Report &report, const Case &each, Tenant &tenant) {
    const std::uint64_t before = tenant.use().launches;
    const double profiled = tenant.process.ask("profile {}", each.workload).at(0);
    rest(0.8);
    const auto counted = static_cast<double>(tenant.use().launches - before);
    report.add(fmt::format("alone, {}: launches off the profiler's", each.name),
               std::abs(counted - profiled), Bound::at_most, 0,
               fmt::format("{} and {} in three steps", counted, profiled));
}

} // namespace

void alone(Rig &rig) {
    std::array<std::deque<Pair>, cases.size()> all;
    for (std::size_t index = 0; index < cases.size(); ++index) {
        for (int count = 0; count < cases.at(index).processes; ++count) {
            all.at(index).emplace_back(rig, cases.at(index).workload);
        }
    }
    for (std::size_t index = 0; index < cases.size(); ++index) {
        for (Pair &pair : all.at(index)) {
            if (pair.without.await() != pair.with.await()) {
                throw std::runtime_error(
                    fmt::format("{}: the results differ", cases.at(index).name));
            }
        }
    }
    for (std::size_t index = 0; index < cases.size(); ++index) {
        compare_speed(rig.report, cases.at(index), all.at(index));
    }
    // The profiler slows a process down for good, so it comes last.
    for (std::size_t index = 0; index < cases.size(); ++index) {
        compare_launches(rig.report, cases.at(index), all.at(index).front().with);
    }
}

} // namespace bench::exec
