// SPDX-License-Identifier: MIT
// Two programs of one class that both keep the GPU busy: their shares, and their joules.
#include "exec.hpp"

#include <map>

namespace bench::exec {
namespace {

using Names = std::array<std::string, 2>;

/// Their steps a second.
std::array<double, 2> side_by_side(Tenant &first, Tenant &second, const Names &workloads,
                                   double seconds) {
    first.start(workloads[0]);
    second.start(workloads[1]);
    rest(0.5);
    const double from = now();
    rest(seconds);
    const double to = now();
    return {first.stop(from, to), second.stop(from, to)};
}

double joules_a_step(Rig &rig, Tenant &tenant, const std::string &workload) {
    tenant.start(workload);
    rest(1);
    const auto before = rig.energy->read();
    const double from = now();
    rest(3);
    const double joules = (rig.energy->read() - before).value;
    const double to = now();
    return joules / (to - from) / tenant.stop(from, to);
}

} // namespace

void weights(Rig &rig) {
    const std::vector<std::string> workloads{"eager", "graphed", "short", "long"};
    Tenant heavy(rig, {"--weight", "75"}, workloads);
    Tenant light(rig, {"--weight", "25"}, workloads);
    Tenant first(rig, plain, workloads);
    Tenant second(rig, plain, workloads);
    for (Tenant *each : {&heavy, &light, &first, &second}) {
        each->await();
    }
    std::map<std::string, double> full_rate;
    for (const std::string &workload : workloads) {
        full_rate[workload] = first.rate(workload, 1);
    }
    for (const Names &pair :
         {Names{"eager", "eager"}, Names{"short", "long"}, Names{"long", "short"},
          Names{"graphed", "eager"}, Names{"eager", "graphed"}}) {
        // The first one's percentage, and their sum, of the parts of the GPU that they have had.
        const auto measure = [&](Tenant &one, Tenant &other, double seconds) {
            const auto rates = side_by_side(one, other, pair, seconds);
            const double part = rates[0] / full_rate[pair[0]];
            const double sum = part + (rates[1] / full_rate[pair[1]]);
            return std::pair(100 * part / sum, sum);
        };
        const auto [percent, sum] = measure(heavy, light, 4);
        const auto [plain_percent, plain_sum] = measure(first, second, 1);
        rig.report.add(
            fmt::format("weights 75 and 25, {} and {}: points off", pair[0], pair[1]),
            std::abs(percent - 75), Bound::at_most, 3,
            fmt::format("{:.1f}%, and together {:.2f} of alone; plain CUDA {:.1f}% and {:.2f}",
                        percent, sum, plain_percent, plain_sum));
    }
}

void joules(Rig &rig) {
    const std::array pairs{Names{"transformer", "request"}, Names{"tensor-cores", "eager"}};
    Tenant gauge(rig, plain, {"transformer", "request", "tensor-cores", "eager"});
    std::deque<Tenant> tenants;
    for (const Names &pair : pairs) {
        for (const std::string &workload : pair) {
            tenants.emplace_back(rig, batch, std::vector{workload});
        }
    }
    gauge.await();
    std::ranges::for_each(tenants, &Tenant::await);
    for (const Names &pair : pairs) {
        const std::array alone{joules_a_step(rig, gauge, pair[0]),
                               joules_a_step(rig, gauge, pair[1])};
        const std::array before{tenants[0].use().joules, tenants[1].use().joules};
        side_by_side(tenants[0], tenants[1], pair, 6);
        const std::array shown{tenants[0].use(), tenants[1].use()};
        rest(1.6); // until the last samples of power have come
        for (const std::size_t side : {0, 1}) {
            const double each =
                (tenants[side].use().joules - before.at(side)) / tenants[side].steps;
            rig.report.add(fmt::format("joules of {} beside {}: percent off alone", pair.at(side),
                                       pair.at(1 - side)),
                           100 * std::abs((each / alone.at(side)) - 1), Bound::at_most, 15,
                           fmt::format("{:.3g} J a step, and {:.3g} J alone by NVML; shown at "
                                       "{:.0f} W with {:.0f}% of the GPU",
                                       each, alone.at(side), shown.at(side).watts,
                                       100 * shown.at(side).share));
        }
        tenants.pop_front();
        tenants.pop_front();
    }
}

} // namespace bench::exec
