// SPDX-License-Identifier: MIT
// What a job costs on the CPU, beside StarPU, OpenMP's tasks and oneTBB.
#include "graph.hpp"
#include "program.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>

namespace bench::graph {
namespace {

struct Case {
    std::string name; ///< as peers/main.cpp knows it
    std::size_t jobs;
    int rounds = 5;
};

/// One way to run one of the programs in peers/.
struct Entrant {
    std::string peer;
    unsigned threads;
    std::string policy;

    [[nodiscard]] Outcome run(const Case &test) const {
        return run_sibling("het-peer-" + peer,
                           {test.name, std::to_string(test.jobs), std::to_string(threads), policy});
    }
    [[nodiscard]] double measure(const Case &test) const {
        const Outcome outcome = run(test);
        return test.name == "start"
                   ? outcome.seconds
                   : std::stod(outcome.output.substr(outcome.output.rfind('\n') + 1));
    }
};

/// The median of each peer that is present, and all of them as text.
struct Results {
    std::map<std::string, double> of;
    std::string detail;
};

class Field {
public:
    explicit Field(const Report &report) {
        unsigned threads = 0;
        for (const het::Context context; const het::Device &device : context.devices()) {
            threads += device.info().kind == HET_DEVICE_CPU ? device.info().units : 0;
        }
        for (const char *peer : {"het", "starpu", "openmp", "tbb"}) {
            const Entrant entrant{peer, threads};
            if (const Outcome outcome = entrant.run({"start", 1}); outcome.absent) {
                report.skip(fmt::format("jobs on {}", peer), outcome.output);
            } else {
                present_.push_back(entrant);
            }
        }
    }

    [[nodiscard]] bool has_het() const {
        return !present_.empty() && present_.front().peer == "het";
    }

    [[nodiscard]] Field without(const std::string &peer) const {
        Field rest = *this;
        std::erase_if(rest.present_, [&](const Entrant &entrant) { return entrant.peer == peer; });
        return rest;
    }

    /// Each as it comes. The text has the figures times `scale`.
    [[nodiscard]] Results compare(const Case &test, double scale, std::string_view unit) const {
        return compare(present_, test, scale, unit);
    }

    /// In nanoseconds a job, with StarPU at its best.
    [[nodiscard]] Results compare_times(const Case &test) const {
        auto entrants = present_;
        for (Entrant &entrant : entrants) {
            entrant = entrant.peer == "starpu" ? best_policy(entrant, test) : entrant;
        }
        return compare(entrants, test, 1e9, "ns a job");
    }

private:
    /// StarPU's submitting thread is no worker, so it may do better with a core to itself.
    static Entrant best_policy(const Entrant &starpu, const Case &test) {
        std::map<double, Entrant> trials;
        for (const char *policy : {"lws", "ws", "eager", "dmdas"}) {
            for (unsigned spare = 0; spare < std::min(starpu.threads, 2U); ++spare) {
                const Entrant entrant{starpu.peer, starpu.threads - spare, policy};
                trials.emplace(entrant.measure(test), entrant);
            }
        }
        return trials.begin()->second;
    }

    static Results compare(const std::vector<Entrant> &entrants, const Case &test, double scale,
                           std::string_view unit) {
        std::vector<Trial> trials;
        trials.reserve(entrants.size());
        for (const Entrant &entrant : entrants) {
            trials.emplace_back([&] { return entrant.measure(test); });
        }
        const auto medians = in_turns(trials, test.rounds);
        Results results{.detail = fmt::format("{}:", unit)};
        for (std::size_t index = 0; index < entrants.size(); ++index) {
            const auto &[peer, threads, policy] = entrants[index];
            const double shown = medians[index] * scale;
            results.of[peer] = medians[index];
            results.detail += fmt::format(
                "{} {} {:.{}f}{}", index > 0 ? "," : "", peer, shown, shown < 100 ? 1 : 0,
                policy.empty() ? "" : fmt::format(" ({} on {})", policy, threads));
        }
        return results;
    }

    std::vector<Entrant> present_;
};

/// het's time over a peer's, if that is present.
void add_ratio(Report &report, const std::string &name, const Results &results,
               const std::string &peer, double most) {
    if (results.of.contains(peer)) {
        report.add(name, results.of.at("het") / results.of.at(peer), Bound::at_most, most,
                   results.detail);
    } else {
        report.skip(name, fmt::format("{} is absent; {}", peer, results.detail));
    }
}

Results against_starpu(Report &report, const Field &field, const Case &test) {
    Results results = field.compare_times(test);
    const std::string name = test.name + " jobs: speed over StarPU";
    if (results.of.contains("starpu")) {
        report.add(name, results.of.at("starpu") / results.of.at("het"), Bound::at_least, 8,
                   results.detail);
    } else {
        report.skip(name, "starpu is absent; " + results.detail);
    }
    return results;
}

void independent(Report &report, const Field &field) {
    add_ratio(report, "independent jobs: time over oneTBB",
              against_starpu(report, field, {"independent", 100'000}), "tbb", 1);
}

void chain(Report &report, const Field &field) {
    add_ratio(report, "chain jobs: time over oneTBB",
              against_starpu(report, field, {"chain", 100'000}), "tbb", 1);
}

void stencil(Report &report, const Field &field) {
    add_ratio(report, "stencil jobs: time over oneTBB",
              against_starpu(report, field, {"stencil", 80'000}), "tbb", 1);
}

void elements(Report &report, const Field &field) {
    add_ratio(report, "a job an element: time over oneTBB",
              field.compare_times({"elements", 100'000}), "tbb", 1.2);
}

void submit_and_wait(Report &report, const Field &field) {
    const Results results = field.compare_times({"wait", 20'000});
    add_ratio(report, "submit and wait: time over StarPU", results, "starpu", 0.2);
    add_ratio(report, "submit and wait: time over oneTBB", results, "tbb", 2);
}

void pending(Report &report, const Field &field) {
    // libgomp makes each task depend on all pending ones that share its data: this takes minutes.
    const Results results = field.without("openmp").compare({"pending", 100'000, 1}, 1, "bytes");
    report.add("bytes a pending job", results.of.at("het"), Bound::at_most, 320, results.detail);
}

void scaling(Report &report, const Field &field) {
    const Field two = field.without("starpu").without("openmp");
    const auto growth = [&](const std::string &name, const Case &test, double most, double scale,
                            std::string_view unit) {
        const Results large = two.compare({test.name, 10 * test.jobs, test.rounds}, scale, unit);
        const Results small = two.compare(test, scale, unit);
        report.add(name + " each, 1M over 100k", large.of.at("het") / small.of.at("het"),
                   Bound::at_most, most, fmt::format("{}; and {}", large.detail, small.detail));
    };
    for (const char *shape : {"independent", "chain", "stencil"}) {
        growth(fmt::format("{} jobs: time", shape), {shape, 100'000, 3}, 1.25, 1e9, "ns");
    }
    growth("pending jobs: bytes", {"pending", 100'000, 1}, 1.1, 1, "bytes");
}

void start(Report &report, const Field &field) {
    add_ratio(report, "start and exit: time over oneTBB",
              field.compare({"start", 10, 15}, 1e3, "ms"), "tbb", 3);
}

void idle(Report &report, const Field &field) {
    const Results results = field.compare({"idle", 10'000, 1}, 100, "% of a core");
    report.add("idle CPU, % of a core", 100 * results.of.at("het"), Bound::at_most, 1,
               results.detail);
}

} // namespace

void job_overhead(Report &report) {
    std::vector<std::pair<std::string_view, void (*)(Report &, const Field &)>> figures{
        {"cpu/independent", independent}, {"cpu/chain", chain},          {"cpu/stencil", stencil},
        {"cpu/elements", elements},       {"cpu/wait", submit_and_wait}, {"cpu/pending", pending},
        {"cpu/scaling", scaling},         {"cpu/start", start},          {"cpu/idle", idle}};
    std::erase_if(figures, [&](const auto &figure) { return !report.wants(figure.first); });
    if (figures.empty()) {
        return;
    }
    if (const char *const state = std::getenv("HET_STATE_DIR")) {
        setenv("STARPU_HOME", state, 1); // for its calibration, which would go to the user's home
    }
    const Field field(report);
    if (field.has_het()) {
        for (const auto &figure : figures) {
            figure.second(report, field);
        }
    }
}

} // namespace bench::graph
