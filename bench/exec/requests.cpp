// SPDX-License-Identifier: MIT
// An interactive program serves ResNet-50 requests beside batch programs that train.
#include "exec.hpp"

namespace bench::exec {
namespace {

struct Served {
    double mean, median, p99;
    double rate; ///< requests a second
    double watts;
    double training = 0; ///< steps a second, of all trainers
};

/// A server and its trainers, all under het or all without.
class Crew {
public:
    Crew(Rig &rig, bool with_het, int trainers, bool with_transformer)
        : rig_(rig), server_(rig, with_het ? interactive : plain, {"request"}) {
        for (int index = 0; index < trainers; ++index) {
            std::vector<std::string> workloads{"eager"};
            if (index == 0 && with_transformer) {
                workloads.emplace_back("transformer");
            }
            trainers_.emplace_back(rig, with_het ? batch : plain, workloads);
        }
    }

    void await() {
        server_.await();
        std::ranges::for_each(trainers_, &Tenant::await);
    }

    double training_rate(const std::string &workload) {
        return trainers_.front().rate(workload, 2);
    }

    Served serve(unsigned count, std::size_t trainers = 0, const std::string &workload = "eager",
                 unsigned warm_up = 40) {
        const auto training = std::ranges::subrange(
            trainers_.begin(), trainers_.begin() + static_cast<long>(trainers));
        for (Tenant &trainer : training) {
            trainer.start(workload);
        }
        server_.process.ask("serve {}", warm_up);
        const auto before = rig_.energy->read();
        const double from = now();
        const auto times = server_.process.ask("serve {}", count);
        const double to = now();
        Served served{times.at(0), times.at(1), times.at(2), count / (to - from),
                      (rig_.energy->read() - before).value / (to - from)};
        for (Tenant &trainer : training) {
            served.training += trainer.stop(from, to);
        }
        return served;
    }

private:
    Rig &rig_;
    Tenant server_;
    std::deque<Tenant> trainers_;
};

/// Training's rate, over what it could do in the time that requests on an idle GPU would leave.
double kept(const Served &beside, const Served &idle, double full_rate) {
    return beside.training / (full_rate * (1 - (beside.rate * idle.mean)));
}

void report_latency(Report &report, const std::string &name, const Served &idle, double full_rate,
                    const Served &het, const std::optional<Served> &cuda) {
    const auto peer = [&](const std::function<double(const Served &)> &ratio) {
        return cuda ? fmt::format("; plain CUDA {:.2f}", ratio(*cuda)) : "";
    };
    for (const auto &[what, time, target] :
         {std::tuple{"median", &Served::median, 1.15}, std::tuple{"p99", &Served::p99, 1.45}}) {
        const auto ratio = [&, time = time](const Served &each) { return each.*time / idle.*time; };
        report.add(
            fmt::format("{}: {} / idle GPU", name, what), ratio(het), Bound::at_most, target,
            fmt::format("{} / {}{}", duration(het.*time), duration(idle.*time), peer(ratio)));
    }
    const auto ratio = [&](const Served &each) { return kept(each, idle, full_rate); };
    report.add(name + ": training / the time left", ratio(het), Bound::at_least, 0.85,
               fmt::format("{:.2f} steps a second, and {:.2f} alone{}", het.training, full_rate,
                           peer(ratio)));
}

void report_power(Rig &rig, Crew &crew) {
    constexpr double budget = 300;
    const Served unlimited = crew.serve(300, 1);
    rig.daemon.configure(fmt::format("devices.gpu0.power_budget_watts = {}", budget));
    const Served limited = crew.serve(750, 1, "eager", 200);
    rig.daemon.configure("");
    rig.report.add(
        "a budget of 300 W: percent off", 100 * std::abs((limited.watts / budget) - 1),
        Bound::at_most, 5,
        fmt::format("{:.1f} W by NVML, and {:.0f} W without it", limited.watts, unlimited.watts));
    rig.report.add(
        "a budget of 300 W: requests' median / without it", limited.median / unlimited.median,
        Bound::at_most, 1.02,
        fmt::format("{} / {}; p99 {} / {}; training goes from {:.1f} to {:.1f} steps a second",
                    duration(limited.median), duration(unlimited.median), duration(limited.p99),
                    duration(unlimited.p99), unlimited.training, limited.training));
}

} // namespace

void requests(Rig &rig, bool latency, bool power) {
    constexpr unsigned count = 2000;
    Crew het(rig, true, latency ? 3 : 1, latency);
    if (latency) {
        Crew cuda(rig, false, 3, true);
        het.await();
        cuda.await();
        const Served idle = cuda.serve(count);
        for (const auto &[name, trainers, workload] :
             {std::tuple{"beside ResNet-50 training", 1, "eager"},
              std::tuple{"beside three of those", 3, "eager"},
              std::tuple{"beside a transformer's training", 1, "transformer"}}) {
            report_latency(rig.report, name, idle, cuda.training_rate(workload),
                           het.serve(count, trainers, workload),
                           cuda.serve(count, trainers, workload));
        }
    } else {
        het.await();
    }
    if (power) {
        report_power(rig, het);
    }
}

void requests_with_settings(Rig &rig) {
    constexpr unsigned count = 500;
    Crew het(rig, true, 1, false);
    Crew cuda(rig, false, 1, false);
    het.await();
    cuda.await();
    const Served idle = cuda.serve(count);
    const double full_rate = cuda.training_rate("eager");
    for (const char *setting :
         {"latency_us = 75", "latency_us = 150", "latency_us = 300", "poll = true"}) {
        rig.daemon.configure(fmt::format("sharing.{}", setting));
        report_latency(rig.report, setting, idle, full_rate, het.serve(count, 1), std::nullopt);
    }
}

} // namespace bench::exec
