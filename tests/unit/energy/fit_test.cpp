// SPDX-License-Identifier: MIT
#include "policy/power_fit.hpp"

#include <gtest/gtest.h>

#include <random>

namespace het::core::policy {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t hot = 1000;
constexpr std::uint64_t cool = 1001;
constexpr std::uint64_t upload = link_kind(Direction::upload, true);

/// Of a device that idles at 120 W.
Window window(Seconds duration, const BusyTimes &busy) {
    const std::map<std::uint64_t, Watts> added{{hot, {400}}, {cool, {100}}, {upload, {20}}};
    Window result{Watts{120} * duration, duration, busy};
    for (const auto &[subject, time] : busy) {
        result.joules += added.at(subject) * time;
    }
    return result;
}

PowerFit fit_of(const std::vector<Window> &windows) {
    return fit_power(windows, {}).value_or(PowerFit{});
}

TEST(PowerFit, TellsIdleKernelsAndCopiesApartInNoisyMixes) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 engine(seed);
        std::uniform_real_distribution<double> part(0, 0.5);
        std::vector<Window> windows;
        for (int index = 0; index < 100; ++index) {
            windows.push_back(window(1s, {{hot, Seconds(part(engine))},
                                          {cool, Seconds(part(engine))},
                                          {upload, Seconds(2 * part(engine))}}));
            windows.back().joules += Joules{20 * (part(engine) - 0.25)};
        }
        const PowerFit fit = fit_of(windows);
        EXPECT_NEAR(fit.idle.value, 120, 5);
        EXPECT_NEAR(fit.added.at(hot).value, 400, 10);
        EXPECT_NEAR(fit.added.at(cool).value, 100, 10);
        EXPECT_NEAR(fit.typical.value, 250, 25);
        EXPECT_NEAR(fit.joules_per_byte.value_or(0), 20 / 2e10, 2e-10);
    }
}

TEST(PowerFit, NeedsBothWorkAndRest) {
    std::vector windows(50, window(1s, {{hot, 700ms}}));
    EXPECT_FALSE(fit_power(windows, {}));
    EXPECT_FALSE(fit_power(std::vector(50, window(1s, {})), {}));
    EXPECT_FALSE(fit_power({}, {}));

    windows.push_back(window(500ms, {}));
    windows.push_back(window(1s, {{cool, 1ms}}));
    const PowerFit fit = fit_of(windows);
    EXPECT_NEAR(fit.idle.value, 120, 1);
    EXPECT_NEAR(fit.added.at(hot).value, 400, 2);
    EXPECT_FALSE(fit.added.contains(cool));
    EXPECT_FALSE(fit.joules_per_byte);
}

TEST(PowerFit, KernelsThatOnlyRanTogetherDrawTheirMean) {
    std::vector windows(5, window(1s, {{hot, 500ms}, {cool, 500ms}}));
    windows.push_back(window(1s, {}));
    const PowerFit fit = fit_of(windows);
    EXPECT_NEAR(fit.added.at(hot).value, 250, 10);
    EXPECT_NEAR(fit.added.at(cool).value, 250, 10);
}

TEST(PowerFit, NoPowerIsNegative) {
    const PowerFit fit = fit_of({window(1s, {}), {{90}, 1s, {{cool, 1s}}}});
    EXPECT_EQ(fit.added.at(cool).value, 0);
    EXPECT_NEAR(fit.idle.value, 105, 0.1);
}

TEST(PowerFit, FollowsAChangeAndKeepsItsRests) {
    std::vector windows{window(1s, {})};
    for (int index = 0; index < 400; ++index) {
        keep_window(windows, {{index < 200 ? 520.0 : 320.0}, 1s, {{hot, 1s}}});
    }
    EXPECT_NEAR(fit_of(windows).added.at(hot).value, 200, 1);
}

} // namespace
} // namespace het::core::policy
