// SPDX-License-Identifier: MIT
#include "job.hpp"
#include "json.hpp"
#include "text.hpp"

namespace het::cli {
namespace {

RunReport make_report(const het_event *event, core::Seconds elapsed) {
    RunReport report{.elapsed = elapsed, .energy_origin = origin_name(HET_MODELLED)};
    auto &shares = report.shares;
    shares.resize(check(het_event_shares(event, nullptr, 0)), sized<het_share>());
    check(het_event_shares(event, shares.data(), shares.size()));
    for (const auto &share : shares) {
        const auto origin = origin_name(share.energy_origin);
        const bool alike = &share == shares.data() || origin == report.energy_origin;
        report.energy_origin = alike ? origin : "mixed";
        report.energy += {share.joules};
    }
    return report;
}

void print_text(const RunReport &report) {
    std::vector<Row> rows{{"DEVICE", "ENGINE", "SHARE", "RUN", "MOVED", "ENERGY"}};
    for (const auto &share : report.shares) {
        rows.push_back({share.device, share.engine, fmt::format("{:.0f}%", 100 * share.share),
                        si(share.seconds, "s", HET_MEASURED),
                        si(static_cast<double>(share.bytes_moved), "B"),
                        si(share.joules, "J", share.energy_origin)});
    }
    print_table(rows);
    fmt::print("In all {} with start-up and copies, and {} ({}) above idle.\n",
               si(report.elapsed.count(), "s", HET_MEASURED), si(report.energy.value, "J"),
               report.energy_origin);
}

} // namespace

void run(const JobOptions &options, bool json) {
    const Job job(options);
    const auto outputs = job.outputs();

    const auto start = core::Clock::now();
    const auto event = create<het_event>(het_submit, job.context(), &job.get());
    check(het_event_wait(event.get()));
    job.fetch_results();
    const auto report = make_report(event.get(), core::Clock::now() - start);

    try {
        outputs.commit();
    } catch (const Error &error) {
        throw WorkFailed(error.what());
    }
    if (json) {
        print_json(report);
    } else {
        print_text(report);
    }
}

} // namespace het::cli
