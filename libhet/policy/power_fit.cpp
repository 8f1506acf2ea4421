// SPDX-License-Identifier: MIT
#include "policy/power_fit.hpp"

#include <cmath>
#include <ranges>
#include <utility>

namespace het::core::policy {
namespace {

/// In less time than this, a counter's steps hide what was drawn.
constexpr Seconds enough{0.3};
/// A kernel's pull towards the typical power: as of one window of 30 ms that measured it.
constexpr double pull = 0.03 * 0.03;

/// One unknown power, and the seconds for which each window drew it.
struct Term {
    std::vector<std::pair<std::size_t, double>> seconds;
    double sum = 0;
    double squares = 0;
    double watts = 0;

    void add(std::size_t window, Seconds time) {
        seconds.emplace_back(window, time.count());
        sum += time.count();
        squares += time.count() * time.count();
    }

    /// Takes the best value given all other terms, and returns by how much it moved.
    double adjust(std::vector<double> &residuals, double towards, double weight) {
        double slope = weight * (towards - watts);
        for (const auto &[window, time] : seconds) {
            slope += time * residuals[window];
        }
        const double step = std::max(slope / (squares + weight), -watts);
        for (const auto &[window, time] : seconds) {
            residuals[window] -= time * step;
        }
        watts += step;
        return std::abs(step);
    }
};

using TermMap = std::map<std::uint64_t, Term>;

/// The sum of the terms that are copies, or of those that aren't.
std::pair<Joules, Seconds> total(const TermMap &terms, bool copies) {
    std::pair<Joules, Seconds> sum;
    for (const auto &[subject, term] : terms) {
        if (is_copy(subject) == copies) {
            sum.first += Joules{term.watts * term.sum};
            sum.second += Seconds(term.sum);
        }
    }
    return sum;
}

double typical_watts(const TermMap &terms) {
    const auto [joules, time] = total(terms, false);
    return joules.value / time.count();
}

/// Coordinate descent, which needs no matrix and keeps each term from going negative.
template <class Sweep> void converge(const Sweep &sweep) {
    for (int round = 0; round < 5000; ++round) {
        if (sweep() < 1e-4) {
            return;
        }
    }
}

/// The time that no weighting of the busy times accounts for. Only that shows the idle power.
Seconds telling_rest(std::span<const Window> windows, TermMap terms) {
    std::vector<double> residuals;
    for (const Window &window : windows) {
        residuals.push_back(window.duration.count());
    }
    converge([&] {
        double moved = 0;
        for (Term &term : terms | std::views::values) {
            moved += term.adjust(residuals, 0, 1e-9);
        }
        return moved;
    });
    double squares = 0;
    for (const double residual : residuals) {
        squares += residual * residual;
    }
    return Seconds(std::sqrt(squares));
}

std::optional<double> joules_per_byte(const TermMap &terms, const DeviceProfile &device) {
    double joules = 0;
    double bytes = 0;
    Seconds time{};
    for (const auto &[subject, term] : terms) {
        if (subject < link_kinds) {
            joules += term.watts * term.sum;
            bytes += device.link_bytes_per_s.at(subject) * term.sum;
            time += Seconds(term.sum);
        }
    }
    return time >= enough ? std::optional(joules / bytes) : std::nullopt;
}

} // namespace

void keep_window(std::vector<Window> &windows, Window window) {
    const bool resting = window.busy.empty();
    const auto alike = [&](const Window &other) { return other.busy.empty() == resting; };
    windows.push_back(std::move(window));
    if (std::cmp_greater(std::ranges::count_if(windows, alike),
                         resting ? resting_windows_kept : working_windows_kept)) {
        windows.erase(std::ranges::find_if(windows, alike));
    }
}

std::optional<PowerFit> fit_power(std::span<const Window> windows, const DeviceProfile &device) {
    Term idle;
    TermMap terms;
    std::vector<double> residuals;
    for (const Window &window : windows) {
        idle.add(residuals.size(), window.duration);
        for (const auto &[subject, time] : window.busy) {
            terms[subject].add(residuals.size(), time);
        }
        residuals.push_back(window.joules.value);
    }
    if (total(terms, false).second < enough || telling_rest(windows, terms) < enough) {
        return std::nullopt;
    }
    converge([&] {
        double moved = idle.adjust(residuals, 0, 0);
        const double typical = typical_watts(terms);
        for (auto &[subject, term] : terms) {
            moved += term.adjust(residuals, is_copy(subject) ? 0 : typical, pull);
        }
        return moved;
    });

    PowerFit fit{.idle = {idle.watts},
                 .typical = {typical_watts(terms)},
                 .joules_per_byte = joules_per_byte(terms, device)};
    for (const auto &[subject, term] : terms) {
        if (Seconds(term.sum) >= enough) {
            fit.added[subject] = {term.watts};
        }
    }
    return fit;
}

EnergyModel model_of(const PowerFit &fit, const EnergyModel &fallback) {
    return {.idle = fit.idle,
            .states = {{.power = fit.idle + fit.typical}},
            .joules_per_byte = fit.joules_per_byte.value_or(fallback.joules_per_byte),
            .origin = HET_MEASURED};
}

} // namespace het::core::policy
