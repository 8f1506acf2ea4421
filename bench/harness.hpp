// SPDX-License-Identifier: MIT
#pragma once

#include <het/het.hpp>

#include <chrono>
#include <functional>
#include <optional>

namespace bench {

struct Figure {
    std::string area, name;
    double value;
    std::optional<double> target;
    bool met;
    std::string detail;
};

enum class Bound : std::uint8_t { at_least, at_most };

/// Prints the table as it grows.
class Report {
public:
    explicit Report(std::string filter) : filter_(std::move(filter)) {}

    void begin(std::string_view area);
    /// Whether the benchmark of that name is to run.
    bool wants(std::string_view name);
    [[nodiscard]] bool wanted_any() const { return wanted_any_; }

    /// A ratio with a target. `detail` gives the figures behind it.
    void add(const std::string &name, double value, Bound bound, double target,
             const std::string &detail);
    /// A ratio with none.
    void add(const std::string &name, double value, const std::string &detail);
    void skip(const std::string &what, const std::string &why) const;
    /// A line of the table that is no figure.
    static void note(const std::string &text);

    [[nodiscard]] const std::vector<Figure> &figures() const { return figures_; }

private:
    std::string filter_, area_;
    bool wanted_any_ = false;
    std::vector<Figure> figures_;
};

using Run = std::function<void()>;

double seconds_of(const Run &run);
double median(std::vector<double> values);

/// The median time of each rival. They take turns in five rounds, so that a drift of the machine
/// hits all alike; a turn is one untimed run and then about `turn` seconds of timed ones. `rest`
/// passes before each turn, for a library whose threads spin on after a call.
std::vector<double> race(const std::vector<Run> &rivals, double turn = 0.03,
                         std::chrono::milliseconds rest = {});

/// Measures itself, for a run that needs untimed work around it.
using Trial = std::function<double()>;

/// The median figure of each rival, when they take turns.
std::vector<double> in_turns(const std::vector<Trial> &rivals, int rounds);

std::vector<float> random_floats(std::size_t count, unsigned seed);

/// Throws unless the two agree to 1 in 10,000 of the largest value: a wrong result has no speed.
void expect_same(std::span<const float> result, std::span<const float> reference,
                 const std::string &what);

std::optional<het::Device> find_device(const het::Context &context, const std::string &name);

/// Such as "cpu0" or "gpu0 70% cpu0 30%".
std::string placement_of(const het::Event &event);

/// Such as "12.3 ms".
std::string duration(double seconds);

void cpu_kernels(Report &report);
void gpu_kernels(Report &report);
void gemm_placement(Report &report);
void first_calls(Report &report);
void gpt2_against_pytorch(Report &report);
/// These two ask the report which of their kernels it wants, as "suite/KERNEL".
void placement_suite(Report &report);
void rehearse_suite(Report &report);

} // namespace bench
