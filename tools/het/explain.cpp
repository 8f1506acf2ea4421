// SPDX-License-Identifier: MIT
#include "job.hpp"
#include "json.hpp"
#include "text.hpp"

#include <fmt/format.h>

namespace het::cli {
namespace {

Row to_row(const het_estimate &estimate) {
    const std::string name =
        fmt::format("{} {}", estimate.chosen != 0 ? '*' : ' ', estimate.device);
    if (estimate.eligible == 0) {
        return {name, "not eligible"};
    }
    return {name,
            estimate.engine,
            si(estimate.wait_s, "s", HET_MODELLED),
            fmt::format("{} in {}", si(static_cast<double>(estimate.transfer_bytes), "B"),
                        si(estimate.transfer_s, "s", HET_MODELLED)),
            si(estimate.run_s, "s", estimate.time_origin),
            si(estimate.joules, "J", estimate.energy_origin),
            fmt::format("{:.3g}", estimate.cost)};
}

void print_text(const JobInference &inference) {
    std::vector<Row> rows{{"ARGUMENT", "USE", "BASIS", "FOOTPRINT"}};
    for (const auto &[name, access] : inference.accesses) {
        rows.push_back({name, use_name(access.use), basis_name(access.basis), access.footprint});
    }
    fmt::print("\nThe range is {}, and {}.\n\n",
               fmt::join(std::span(inference.range).first(inference.dims), " x "),
               inference.reason);
    print_table(rows);
}

JobInference infer(const Job &job) {
    JobInference inference{sized<het_inference>()};
    std::vector accesses(job.get().arg_count, sized<het_access>());
    accesses.resize(
        check(het_infer(job.context(), &job.get(), &inference, accesses.data(), accesses.size())));
    for (const het_access &access : accesses) {
        auto param = sized<het_param>();
        check(het_kernel_get_param(job.get().kernel, access.arg, &param));
        inference.accesses.emplace_back(param.name, access);
    }
    return inference;
}

void print_text(std::span<const het_estimate> estimates) {
    std::vector<Row> rows{{"  DEVICE", "ENGINE", "WAIT", "TRANSFER", "RUN", "ENERGY", "COST"}};
    for (const auto &estimate : estimates) {
        rows.push_back(to_row(estimate));
    }
    print_table(rows);
    fmt::print("\n");
    for (const auto &estimate : estimates) {
        fmt::print("{}: {}\n", estimate.device, estimate.reason);
    }
}

} // namespace

void explain(const JobOptions &options, bool json) {
    const Job job(options);
    const JobInference inference = infer(job);
    std::vector estimates(list_devices(job.context()).size(), sized<het_estimate>());
    check(het_explain(job.context(), &job.get(), estimates.data(), estimates.size()));
    if (json) {
        print_json(estimates, inference);
    } else {
        print_text(estimates);
        if (!job.builtin()) {
            print_text(inference);
        }
    }
    std::string reasons;
    for (const auto &estimate : estimates) {
        if (estimate.eligible != 0) {
            return;
        }
        reasons += fmt::format("\n{}: {}", estimate.device, estimate.reason);
    }
    throw Error(ENOTSUP, "no device can run {}{}", options.kernel, reasons);
}

} // namespace het::cli
