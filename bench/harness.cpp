// SPDX-License-Identifier: MIT
#include "harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

namespace bench {
namespace {

void print_row(const Figure &figure, const std::string &target) {
    Report::note(
        fmt::format("{:<41} {:>6.3f} {:<13} {}", figure.name, figure.value, target, figure.detail));
}

} // namespace

void Report::begin(std::string_view area) {
    if (area != area_) {
        area_ = area;
        note("== " + area_);
    }
}

bool Report::wants(std::string_view name) {
    const bool wanted = name.find(filter_) != std::string_view::npos;
    wanted_any_ |= wanted;
    return wanted;
}

void Report::note(const std::string &text) {
    fmt::print("{}\n", text);
    std::ignore = std::fflush(stdout);
}

void Report::add(const std::string &name, double value, Bound bound, double target,
                 const std::string &detail) {
    const bool met = bound == Bound::at_least ? value >= target : value <= target;
    print_row(figures_.emplace_back(Figure{area_, name, value, target, met, detail}),
              fmt::format("{} {:.2f} {}", bound == Bound::at_least ? ">=" : "<=", target,
                          met ? "met" : "SHORT"));
}

void Report::add(const std::string &name, double value, const std::string &detail) {
    print_row(figures_.emplace_back(Figure{area_, name, value, std::nullopt, true, detail}), "");
}

void Report::skip(const std::string &what, const std::string &why) const {
    note(fmt::format("{:<41} skipped ({}): {}", what, area_, why));
}

double seconds_of(const Run &run) {
    const auto start = std::chrono::steady_clock::now();
    run();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<double> race(const std::vector<Run> &rivals, double turn,
                         std::chrono::milliseconds rest) {
    constexpr int rounds = 5;
    std::vector<std::vector<double>> samples(rivals.size());
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t index = 0; index < rivals.size(); ++index) {
            std::this_thread::sleep_for(rest);
            auto &times = samples[index];
            if (times.empty() ||
                times.back() < 10 * turn) { // beyond that, warmth is lost in the noise
                rivals[index]();
            }
            double spent = 0;
            while (spent < turn) {
                spent += times.emplace_back(seconds_of(rivals[index]));
            }
        }
    }
    std::vector<double> medians(rivals.size());
    std::ranges::transform(samples, medians.begin(), median);
    return medians;
}

std::vector<double> in_turns(const std::vector<Trial> &rivals, int rounds) {
    std::vector<std::vector<double>> samples(rivals.size());
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t index = 0; index < rivals.size(); ++index) {
            samples[index].push_back(rivals[index]());
        }
    }
    std::vector<double> medians(rivals.size());
    std::ranges::transform(samples, medians.begin(), median);
    return medians;
}

std::vector<float> random_floats(std::size_t count, unsigned seed) {
    std::minstd_rand engine(seed);
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return (static_cast<float>(engine()) * 0x1p-30F) - 1; });
    return values;
}

void expect_same(std::span<const float> result, std::span<const float> reference,
                 const std::string &what) {
    const float tolerance =
        1e-4F * std::abs(std::ranges::max(reference, {}, [](float x) { return std::abs(x); }));
    if (!std::ranges::equal(result, reference,
                            [&](float a, float b) { return std::abs(a - b) <= tolerance; })) {
        throw std::runtime_error(what + " gave a wrong result");
    }
}

std::optional<het::Device> find_device(const het::Context &context, const std::string &name) {
    het_device *device = nullptr;
    return het_device_find(context.get(), name.c_str(), &device) == 0
               ? std::optional(het::Device(device))
               : std::nullopt;
}

std::string placement_of(const het::Event &event) {
    std::string text;
    for (const het_share &share : event.shares()) {
        text += fmt::format("{}{}{}", text.empty() ? "" : " ", share.device,
                            share.share < 0.999 ? fmt::format(" {:.0f}%", 100 * share.share) : "");
    }
    return text;
}

std::string duration(double seconds) {
    return seconds < 1e-3 ? fmt::format("{:.3g} us", seconds * 1e6)
                          : fmt::format("{:.4g} ms", seconds * 1e3);
}

} // namespace bench
