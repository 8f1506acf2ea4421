// SPDX-License-Identifier: MIT
// Separate processes on one device: the first GPU, or without one the cores, where nothing has a
// target and there is no plain rival.
#include "sharing.hpp"

#include "crew.hpp"
#include "device/energy/counter.hpp"

#include <array>

namespace bench::sharing {
namespace {

using Pair = std::array<Process, 2>;

constexpr unsigned jobs_a_request = 20;
constexpr double request_s = 2.7e-3;
constexpr double request_load = 0.25;
constexpr unsigned depth = 8;

/// A moment at which all that are told of it can start.
double soon() { return now() + 0.02; }

double rate_of(Process &worker, double seconds, unsigned outstanding = depth) {
    const double start = soon();
    return worker.ask("stream {} {} {}", outstanding, start, start + seconds).at(0);
}

struct Latency {
    double mean, median, p99, p99_from_arrival;
    double window;
    double background = 0; ///< jobs a second
};

Latency serve(Process &front, Process *back, unsigned count) {
    const double window = count * request_s / request_load;
    const double start = soon();
    if (back != nullptr) {
        back->tell("stream {} {} {}", depth, start, start + window);
    }
    const auto got =
        front.ask("requests {} {} {} {}", jobs_a_request, count, start, start + window);
    return {got.at(0), got.at(1), got.at(2),
            got.at(3), window,    back != nullptr ? back->answer().at(0) : 0};
}

/// Jobs a second of each.
std::array<double, 2> side_by_side(Pair &pair, double seconds) {
    const double start = soon();
    for (Process &worker : pair) {
        worker.tell("stream {} {} {}", depth, start, start + seconds);
    }
    return {pair[0].answer().at(0), pair[1].answer().at(0)};
}

class Rig {
public:
    explicit Rig(Report &report) : report_(report) {
        if (on_gpu()) {
            plain_.reset(new Pair{worker("cuda"), worker("cuda")}); // NOLINT(modernize-make-unique)
        }
        // Twice, as the first guess may be mostly the launch.
        Process &gauge = plain_ ? plain_->front() : shared_[0];
        for (int round = 0; round < 2; ++round) {
            const std::size_t items = items_for(1e-3);
            gauge.ask("size {}", items);
            items_a_second_ = rate_of(gauge, 0.2) * static_cast<double>(items);
        }
    }

    void overhead();
    void share();
    void latency(unsigned count, bool with_plain, const std::string &label = "");
    void power();

    const Daemon daemon;

private:
    [[nodiscard]] bool on_gpu() const { return uuid_.has_value(); }
    [[nodiscard]] std::string device() const { return on_gpu() ? "gpu0/cuda" : "cpu0"; }
    [[nodiscard]] Process worker(const std::string &way, bool embedded = false) const {
        return {"het-sharing-worker", {way}, daemon.dir() / (embedded ? "none" : "")};
    }
    [[nodiscard]] std::size_t items_for(double seconds) const {
        return static_cast<std::size_t>(seconds * items_a_second_);
    }
    void size(Process &worker, double seconds) const { worker.ask("size {}", items_for(seconds)); }
    void set(std::size_t index, het_class work_class, unsigned weight = 100) {
        shared_.at(index).ask("class {} {}", static_cast<int>(work_class), weight);
    }
    void add(const std::string &name, double value, Bound bound, double target,
             const std::string &detail) {
        on_gpu() ? report_.add(name, value, bound, target, detail)
                 : report_.add(name + " (cores)", value, detail);
    }

    static std::optional<std::array<std::uint8_t, 16>> find_gpu() {
#ifdef HET_BENCH_NVCC
        const het::Context context;
        if (const auto gpu = find_device(context, "gpu0/cuda")) {
            return std::to_array(gpu->info().uuid);
        }
#endif
        return std::nullopt;
    }

    Report &report_;
    const std::optional<std::array<std::uint8_t, 16>> uuid_ = find_gpu();
    Pair shared_{worker(device()), worker(device())};
    std::unique_ptr<Pair> plain_;
    double items_a_second_ = on_gpu() ? 1e10 : 1e6;
};

void Rig::overhead() {
    Process embedded = worker(device(), true);
    size(embedded, 100e-6);
    size(shared_[0], 100e-6);
    for (const unsigned outstanding : {1U, depth}) {
        const auto rates = in_turns({[&] { return rate_of(embedded, 0.08, outstanding); },
                                     [&] { return rate_of(shared_[0], 0.08, outstanding); }},
                                    9);
        add(fmt::format("100 µs jobs, {} outstanding: time under schedd / embedded", outstanding),
            rates[0] / rates[1], Bound::at_most, 1.02,
            fmt::format("{} / {}; probes {}", duration(1 / rates[1]), duration(1 / rates[0]),
                        daemon.has_probes() ? "attached" : "NOT attached"));
    }
    shared_[0].ask("check");
}

void Rig::share() {
    constexpr double job_s = 1e-3;
    size(shared_[0], job_s);
    const double alone = rate_of(shared_[0], 1);
    size(shared_[1], job_s);
    set(0, HET_CLASS_INTERACTIVE, 75);
    set(1, HET_CLASS_INTERACTIVE, 25);
    const auto [first, second] = side_by_side(shared_, 3);
    std::string plain_share;
    std::string plain_loss;
    if (plain_) {
        size((*plain_)[0], job_s);
        size((*plain_)[1], job_s);
        const double one = rate_of((*plain_)[0], 0.5);
        const auto [a, b] = side_by_side(*plain_, 1);
        plain_share =
            fmt::format("; plain CUDA {:.1f}/{:.1f}", 100 * a / (a + b), 100 * b / (a + b));
        plain_loss = fmt::format("; plain CUDA {:.0f} / {:.0f}", a + b, one);
    }
    const double percent = 100 * first / (first + second);
    add("weights 75 and 25: points off", std::abs(percent - 75), Bound::at_most, 3,
        fmt::format("{:.1f}/{:.1f}{}", percent, 100 - percent, plain_share));
    add("weights 75 and 25: throughput / alone", (first + second) / alone, Bound::at_least, 0.97,
        fmt::format("{:.0f} / {:.0f} jobs a second{}", first + second, alone, plain_loss));
    for (std::size_t index = 0; index < shared_.size(); ++index) {
        shared_.at(index).ask("check");
        set(index, HET_CLASS_INTERACTIVE);
    }
}

void Rig::latency(unsigned count, bool with_plain, const std::string &label) {
    const unsigned plain_count = count / 10;
    with_plain = with_plain && plain_;
    auto &[front, back] = shared_;
    set(1, HET_CLASS_BATCH);
    size(front, request_s / jobs_a_request);
    const Latency alone = serve(front, nullptr, count);
    Latency plain_alone{};
    if (with_plain) {
        size((*plain_)[0], request_s / jobs_a_request);
        plain_alone = serve((*plain_)[0], nullptr, plain_count);
    }
    for (const double job_s : {0.2e-3, 10e-3}) {
        // What fits is what whole jobs do in plain CUDA, or on the cores what they do in het.
        Process &gauge = plain_ ? (*plain_)[1] : front;
        size(gauge, job_s);
        const double full_rate = rate_of(gauge, 0.4);
        const auto kept = [&](const Latency &beside, const Latency &single, unsigned requests) {
            return beside.background / (full_rate * (1 - (requests * single.mean / beside.window)));
        };
        size(front, request_s / jobs_a_request);
        size(back, job_s);
        const Latency beside = serve(front, &back, count);
        std::string plain_tail;
        std::string plain_kept;
        if (with_plain) {
            const Latency plain = serve((*plain_)[0], &gauge, plain_count);
            plain_tail =
                fmt::format("; plain CUDA {} / {}", duration(plain.p99), duration(plain_alone.p99));
            plain_kept = fmt::format("; plain CUDA {:.2f}", kept(plain, plain_alone, plain_count));
        }
        const auto name = fmt::format("{}beside {:g} ms jobs: ", label, job_s * 1e3);
        add(name + "p99 / alone", beside.p99 / alone.p99, Bound::at_most, 1.15,
            fmt::format("{} / {} of {} requests; medians {} / {}; from arrival {} / {}{}",
                        duration(beside.p99), duration(alone.p99), count, duration(beside.median),
                        duration(alone.median), duration(beside.p99_from_arrival),
                        duration(alone.p99_from_arrival), plain_tail));
        add(name + "their work / what fits", kept(beside, alone, count), Bound::at_least, 0.8,
            fmt::format("{:.0f} jobs a second, and {:.0f} alone{}", beside.background, full_rate,
                        plain_kept));
        front.ask("check");
        back.ask("check");
        gauge.ask("check");
    }
    set(1, HET_CLASS_INTERACTIVE);
}

void Rig::power() {
    const auto counter = uuid_ ? het::core::energy::open_nvml(*uuid_) : nullptr;
    if (!counter) {
        report_.skip("power budgets", "no GPU here has NVML's energy counter");
        return;
    }
    const auto watts_of = [&](Process &worker, double settle, double seconds) {
        worker.tell("stream {} {} {}", depth, now(), now() + settle + seconds + 0.1);
        rest(settle);
        const auto before = counter->read();
        const double start = now();
        rest(seconds);
        const double joules = (counter->read() - before).value;
        const double watts = joules / (now() - start);
        return std::pair(watts, worker.answer().at(0));
    };
    size(plain_->front(), 10e-3);
    const auto [plain_watts, plain_rate] = watts_of(plain_->front(), 0.4, 1);
    size(shared_[0], 10e-3);
    for (const double budget : {300, 200}) {
        daemon.configure(fmt::format("devices.gpu0.power_budget_watts = {}", budget));
        const auto [watts, rate] = watts_of(shared_[0], 2, 10);
        add(fmt::format("a budget of {} W: percent off", budget),
            100 * std::abs((watts / budget) - 1), Bound::at_most, 5,
            fmt::format(
                "{:.1f} W over 10 s, at {:.0f} jobs a second; plain CUDA {:.0f} W at {:.0f}", watts,
                rate, plain_watts, plain_rate));
    }
    shared_[0].ask("check");
    daemon.configure("");
}

} // namespace

void between_processes(Report &report) {
    const std::array wanted{report.wants("overhead"), report.wants("share"),
                            report.wants("latency"), report.wants("power")};
    if (wanted == decltype(wanted){}) {
        return;
    }
    Rig rig(report);
    if (wanted[0]) {
        rig.overhead();
    }
    if (wanted[1]) {
        rig.share();
    }
    if (wanted[2]) {
        rig.latency(2000, true);
    }
    if (wanted[3]) {
        rig.power();
    }
}

void latency_settings(Report &report) {
    Rig rig(report);
    for (const char *setting : {"latency_us = 250", "poll = true"}) {
        rig.daemon.configure(fmt::format("sharing.{}", setting));
        rig.latency(500, false, fmt::format("{}, ", setting));
    }
}

} // namespace bench::sharing
