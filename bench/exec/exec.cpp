// SPDX-License-Identifier: MIT
#include "exec.hpp"

#include "../python.hpp"

namespace bench::exec {
namespace {

void with_rig(Report &report, const std::function<void(Rig &)> &run) {
    const std::string what = "programs under het exec";
    const auto gpus = het::core::energy::nvml_gpus();
    auto energy = gpus.empty() ? nullptr : het::core::energy::open_nvml(gpus.front());
    if (!energy) {
        report.skip(what, "no GPU here has NVML's energy counter");
    } else if (std::ranges::all_of(
                   std::array{"torchvision", "transformers", "jax", "cupy"},
                   [&](const char *module) { return python_has(report, module, what); })) {
        Rig rig{report, std::move(energy)};
        run(rig);
    }
}

} // namespace

void unmodified_programs(Report &report) {
    const std::array wanted{report.wants("alone"), report.wants("latency"), report.wants("power"),
                            report.wants("weights"), report.wants("joules")};
    if (wanted == decltype(wanted){}) {
        return;
    }
    with_rig(report, [&](Rig &rig) {
        if (wanted[0]) {
            alone(rig);
        }
        if (wanted[1] || wanted[2]) {
            requests(rig, wanted[1], wanted[2]);
        }
        if (wanted[3]) {
            weights(rig);
        }
        if (wanted[4]) {
            joules(rig);
        }
    });
}

void latency_settings(Report &report) { with_rig(report, requests_with_settings); }

} // namespace bench::exec
