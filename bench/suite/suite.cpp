// SPDX-License-Identifier: MIT
// Automatic placement of unlike kernels, against each device alone and against splits made by hand.
#include "../harness.hpp"
#include "plain.hpp"
#include "way.hpp"

#include <fmt/core.h>

#include <cmath>

#include <thread>

namespace bench::suite {
namespace {

constexpr double judged_from_s = 100e-6;
constexpr double first_run_from_s = 10e-3;
constexpr double wanted_gain = 1.2;
constexpr double wanted_of_best_split = 0.9;
/// Upload, run and download at once: the most that cutting a job up can gain on the GPU.
constexpr double most_overlap = 3;

/// As race(), but a rival that has had its time sits out the later rounds. All must be warm.
std::vector<double> short_race(const std::vector<Run> &rivals, int rounds = 5,
                               std::chrono::milliseconds rest = {}) {
    constexpr double turn_s = 0.005;
    constexpr double allowance_s = 0.2;
    std::vector<std::vector<double>> samples(rivals.size());
    std::vector<double> spent(rivals.size());
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t index = 0; index < rivals.size(); ++index) {
            auto &times = samples[index];
            if (spent[index] >= allowance_s) {
                continue;
            }
            std::this_thread::sleep_for(rest);
            // A short run finds the caches and the threads as the previous rival left them.
            if (const double lead_in = seconds_of(rivals[index]); lead_in >= turn_s) {
                spent[index] += times.emplace_back(lead_in);
                continue;
            }
            for (const double until = spent[index] + turn_s; spent[index] < until;) {
                spent[index] += times.emplace_back(seconds_of(rivals[index]));
            }
        }
    }
    std::vector<double> medians(rivals.size());
    std::ranges::transform(samples, medians.begin(), median);
    return medians;
}

std::size_t fastest(std::span<const double> times) {
    return static_cast<std::size_t>(std::ranges::min_element(times) - times.begin());
}

/// The seconds of one run, whose result is then checked.
double checked(Problem &problem, const std::string &way, const Run &run) {
    problem.poison();
    const double seconds = seconds_of(run);
    problem.check(way);
    return seconds;
}

/// Notes how far off a prediction was, and returns that as text.
std::string note_error(std::vector<double> &errors, double predicted, double measured) {
    const double error = (predicted / measured) - 1;
    errors.push_back(std::abs(error));
    return fmt::format("{:+.0f}%", 100 * error);
}

/// The warm times of each device alone.
struct Singles {
    double cpu, gpu; ///< the GPU's is that of the best of its ways
    Run best;

    [[nodiscard]] double best_time() const { return std::min(cpu, gpu); }
};

class Suite {
public:
    /// Without `targets`, the figures are reported but not judged.
    Suite(Report &report, Ways &ways, bool targets)
        : report_(report), ways_(ways), targets_(targets), placed_(ways.make()), cpu_(ways.make()),
          gpu_(ways.make()), by_hand_(ways.make()) {}

    void measure(const Workload &workload) {
        const het::AnyKernel kernel = workload.kernel(workload.name);
        for (const std::uint64_t size : workload.sizes) {
            Problem problem(workload, size, arena_);
            const double best = compare(workload, problem, kernel);
            if (best > first_run_from_s) {
                first_run(workload, problem, best);
            }
        }
        std::string errors;
        for (std::size_t index = 1; index < workload.sizes.size(); ++index) {
            const double middle = std::sqrt(workload.sizes[index - 1] * workload.sizes[index]);
            Problem problem(workload, static_cast<std::uint64_t>(middle) / 16 * 16, arena_);
            errors += " " + predict_unseen(problem, kernel);
        }
        Report::note(fmt::format("{} at unseen sizes, CPU/GPU:{}", workload.name, errors));
    }

    void sum_up() {
        add("kernels that gain by sharing", gainers_, Bound::at_least, 2,
            fmt::format("{} over one device, at {} of the best split", wanted_gain,
                        wanted_of_best_split));
        for (const auto &[sizes, errors] : {std::pair{"seen", &seen_}, {"unseen", &unseen_}}) {
            add(fmt::format("median prediction error, {} sizes", sizes), median(*errors),
                Bound::at_most, 0.1,
                fmt::format("of {}; worst {:.2f}", errors->size(), std::ranges::max(*errors)));
        }
    }

private:
    void add(const std::string &name, double value, Bound bound, std::optional<double> target,
             const std::string &detail) {
        target &&targets_ ? report_.add(name, value, bound, *target, detail)
                          : report_.add(name, value, detail);
    }

    /// Returns the time of the best single device.
    double compare(const Workload &workload, Problem &problem, const het::AnyKernel &kernel) {
        Runner placed(*placed_, problem, kernel);
        Runner cpu(*cpu_, problem, kernel);
        Runner gpu(*gpu_, problem, kernel);
        Runner by_hand(*by_hand_, problem, kernel);
        const bool divisible = problem.layout().length() > 1;

        std::vector<Run> rivals{[&] { placed.run(); }, [&] { cpu.run(cpu_->cpu); },
                                [&] { gpu.run(gpu_->gpu); }};
        const double cpu_once = checked(problem, "on the CPU", rivals[1]);
        const double gpu_once = checked(problem, "on the GPU", rivals[2]);
        const bool hopeless = gpu_once > 0.1 && gpu_once > 2 * most_overlap * cpu_once;
        for (const unsigned parts : {4, 16}) {
            if (divisible && !hopeless) {
                rivals.emplace_back([&by_hand, parts] { by_hand.run_in_parts(parts); });
                checked(problem, "in parts on the GPU", rivals.back());
            }
        }
        placed.predict({}); // compiles for each device, which is shown apart
        checked(problem, "placed by het", rivals[0]);
        const double cpu_predicted = cpu.predict(cpu_->cpu);
        const double gpu_predicted = gpu.predict(gpu_->gpu);

        const auto times = short_race(rivals);
        const std::string shares = placement_of(placed.last());
        checked(problem, "placed by het, once it has learned", rivals[0]);

        const std::size_t best = 1 + fastest(std::span(times).subspan(1));
        const std::size_t best_gpu = 2 + fastest(std::span(times).subspan(2));
        const Singles singles{times[1], times[best_gpu], rivals[best]};
        add(problem.name() + ": over best", times[0] / times[best], Bound::at_most,
            times[best] > judged_from_s ? std::optional(1.1) : std::nullopt,
            fmt::format("{} {}; CPU {} {}, GPU {} {}{}", duration(times[0]), shares,
                        duration(times[1]), note_error(seen_, cpu_predicted, times[1]),
                        duration(times[2]), note_error(seen_, gpu_predicted, times[2]),
                        best_gpu == 2 ? "" : ", cut " + duration(singles.gpu)));

        if (targets_ && problem.size() == workload.sizes.back()) {
            share(workload, problem, placed, singles);
        }
        return times[best];
    }

    /// Sweeps the CPU's share, and then the other choices around the best one.
    static Split best_split(const std::function<void(const Split &)> &plain,
                            const Singles &singles) {
        const auto best_of = [&](const std::vector<Split> &splits) {
            std::vector<Run> rivals;
            rivals.reserve(splits.size());
            for (const Split &split : splits) {
                rivals.emplace_back([&] { plain(split); });
            }
            return splits[fastest(short_race(rivals, 3))];
        };
        std::vector<Split> splits{{16, singles.gpu / (singles.cpu + singles.gpu)}};
        for (int tenths = 1; tenths < 10; ++tenths) {
            splits.push_back({16, tenths / 10.0});
        }
        const double part = best_of(splits).cpu_share;
        Split best = best_of({{4, part}, {16, part}, {48, part}});
        splits.clear();
        for (const double step : {-0.06, -0.03, 0.0, 0.03, 0.06}) {
            best.cpu_share = std::clamp(part + step, 0.01, 0.99);
            splits.push_back(best);
        }
        return best_of(splits);
    }

    void share(const Workload &workload, Problem &problem, Runner &placed, const Singles &singles) {
        constexpr std::chrono::milliseconds openmp_spins(30);
        const auto plain = plain_program(workload, problem);
        if (!plain) {
            return;
        }
        const Split cut = best_split(plain, singles);
        const Run split = [&] { plain(cut); };
        checked(problem, "split in plain CUDA and OpenMP", split);
        // Timed afresh: the winner of a sweep owes some of its time there to luck.
        const auto times =
            short_race({[&] { placed.run(); }, singles.best, split}, 7, openmp_spins);
        const double gain = times[1] / times[0];
        const double of_best = times[2] / times[0];
        add(problem.name() + ": speed over one", gain, Bound::at_least, wanted_gain,
            fmt::format("{} {}; alone {}", duration(times[0]), placement_of(placed.last()),
                        duration(times[1])));
        add(problem.name() + ": speed over CUDA and OpenMP", of_best, Bound::at_least,
            wanted_of_best_split,
            fmt::format("{} with CPU {:.0f}%, {} GPU parts", duration(times[2]),
                        100 * cut.cpu_share, cut.gpu_parts));
        gainers_ += gain >= wanted_gain && of_best >= wanted_of_best_split ? 1 : 0;
    }

    /// In a new context, whose store has the devices' profiles and no kernel's.
    void first_run(const Workload &workload, Problem &problem, double best) {
        const het::AnyKernel kernel = workload.kernel(workload.name);
        std::unique_ptr<Way> way;
        std::unique_ptr<Runner> runner;
        const double start = seconds_of([&] { way = ways_.make(); });
        const double pinning =
            seconds_of([&] { runner = std::make_unique<Runner>(*way, problem, kernel); });
        const double loading = seconds_of([&] {
            // A built-in has only the one name. The other ways have made CUDA load its code.
            if (!workload.builtin) {
                runner->load(workload.kernel("twin"));
            }
            runner->predict({});
        });
        const double first = checked(problem, "on its first run", [&] { runner->run(); });
        add(problem.name() + ": first run", first / best, Bound::at_most,
            problem.layout().length() > 1 ? std::optional(1.5) : std::nullopt,
            fmt::format("{} {}; apart: start {:.0f}, pin {:.0f}, load {:.0f} ms", duration(first),
                        placement_of(runner->last()), 1e3 * start, 1e3 * pinning, 1e3 * loading));
    }

    std::string predict_unseen(Problem &problem, const het::AnyKernel &kernel) {
        Runner cpu(*cpu_, problem, kernel);
        Runner gpu(*gpu_, problem, kernel);
        const double cpu_predicted = cpu.predict(cpu_->cpu);
        const double gpu_predicted = gpu.predict(gpu_->gpu);
        const std::vector<Run> rivals{[&] { cpu.run(cpu_->cpu); }, [&] { gpu.run(gpu_->gpu); }};
        checked(problem, "on the CPU", rivals[0]);
        checked(problem, "on the GPU", rivals[1]);
        const auto times = short_race(rivals, 3);
        return fmt::format("{}/{}", note_error(unseen_, cpu_predicted, times[0]),
                           note_error(unseen_, gpu_predicted, times[1]));
    }

    Report &report_;
    Ways &ways_;
    bool targets_;
    Arena arena_;
    std::unique_ptr<Way> placed_, cpu_, gpu_, by_hand_;
    std::vector<double> seen_, unseen_;
    int gainers_ = 0;
};

std::vector<Workload> wanted(Report &report) {
    auto list = workloads();
    std::erase_if(list, [&](const Workload &one) { return !report.wants("suite/" + one.name); });
    return list;
}

void run(Report &report, const std::vector<Workload> &list, const std::string &gpu, bool targets) {
    std::optional<Ways> ways;
    const double start = seconds_of([&] { ways.emplace(gpu); });
    Report::note(fmt::format("suite: starting and profiling the devices took {}. Signed "
                             "percentages are errors of prediction.",
                             duration(start)));
    const double rest = seconds_of([&] {
        Suite suite(report, *ways, targets);
        for (const Workload &workload : list) {
            suite.measure(workload);
        }
        suite.sum_up();
    });
    Report::note(fmt::format("suite: {:.0f} s in all", start + rest));
}

} // namespace
} // namespace bench::suite

void bench::placement_suite(Report &report) {
    const auto list = suite::wanted(report);
    if (list.empty()) {
        return;
    }
    if (!find_device(het::Context(), "gpu0/cuda")) {
        report.skip("suite of unlike kernels", "this machine has no CUDA device");
    } else if (!suite::has_cuda_variants()) {
        report.skip("suite of unlike kernels", "its functors were built without nvcc");
    } else {
        suite::run(report, list, "gpu0/cuda", true);
    }
}

void bench::rehearse_suite(Report &report) {
    auto list = suite::wanted(report);
    for (suite::Workload &workload : list) {
        workload.sizes.resize(3);
    }
    if (!list.empty()) {
        Report::note("cpu0 stands in for the GPU: this checks the suite, and says nothing of het.");
        suite::run(report, list, "cpu0", false);
    }
}
