// SPDX-License-Identifier: MIT
// Choosing among a device's performance states.
#include "policy/cost.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace het::core::policy {
namespace {

class BigLittle : public testing::Test {
protected:
    /// The power of the core and state that take `load` in each second.
    double watts_for(double load) {
        std::array<Option, 2> options;
        std::array<Estimate, 2> estimates;
        for (std::size_t index = 0; index < 2; ++index) {
            options.at(index).energy = &models.at(index);
            options.at(index).run.time = Seconds(load / models.at(index).states.back().capacity);
        }
        const std::size_t best = cheapest({.deadline = Seconds(1)}, options, estimates);
        return models.at(best).states.at(estimates.at(best).state).power.value;
    }

    std::array<EnergyModel, 2> models{{{.states = {{660, {0.9}}, {1024, {1.8}}}, .settable = true},
                                       {.states = {{250, {0.1}}, {380, {0.2}}}, .settable = true}}};
};

TEST_F(BigLittle, ALoadGoesToTheCheapestStateThatKeepsUp) {
    EXPECT_EQ(watts_for(200), 0.1);
    EXPECT_EQ(watts_for(300), 0.2);
    EXPECT_EQ(watts_for(500), 0.9);
    EXPECT_EQ(watts_for(900), 1.8);
}

TEST_F(BigLittle, ALoadThatNoneCanMeetGoesToTheFastest) { EXPECT_EQ(watts_for(5000), 1.8); }

TEST_F(BigLittle, StatesThatCannotBeSetAreNotChosen) {
    models[1].settable = false;
    EXPECT_EQ(watts_for(200), 0.2);
}

struct Point {
    double seconds, watts;
};

/// Each workload's time and power at each power limit.
std::map<std::string, std::vector<Point>> read_table(const std::filesystem::path &file) {
    std::map<std::string, std::vector<Point>> table;
    std::ifstream lines(file);
    std::string line;
    std::getline(lines, line);
    while (std::getline(lines, line)) {
        std::istringstream row(line);
        std::array<std::string, 7> fields;
        for (std::string &field : fields) {
            std::getline(row, field, ',');
        }
        table[fields[0] + fields[1] + fields[2] + fields[3]].push_back(
            {std::stod(fields[5]), std::stod(fields[6])});
    }
    return table;
}

TEST(MeasuredGpu, TheChosenStateIsTheTablesOptimumForEachWeighting) {
    const std::filesystem::path file = HET_SHARED "/data"
                                                  "/summary_power_v100.csv";
    if (!exists(file)) {
        GTEST_SKIP() << "../shared/data is absent";
    }
    auto table = read_table(file);
    ASSERT_GT(table.size(), 20U);
    int slowed_down = 0;
    for (auto &[workload, points] : table) {
        std::ranges::sort(points, std::greater(), &Point::seconds);
        EnergyModel model{.settable = true};
        for (const Point &point : points) {
            model.states.push_back({1 / point.seconds, {point.watts}});
        }
        const std::array options{Option{.run = {Seconds(points.back().seconds)}, .energy = &model}};
        for (const Weights weights : {Weights{1, 0}, {1, 0.001}, {1, 0.01}, {1, 0.1}, {0, 1}}) {
            const auto cost = [&](const Point &point) {
                return point.seconds * (weights.time + (weights.energy * point.watts));
            };
            std::array<Estimate, 1> estimate;
            cheapest({weights}, options, estimate);
            EXPECT_DOUBLE_EQ(cost(points.at(estimate[0].state)),
                             cost(std::ranges::min(points, {}, cost)))
                << workload;
            slowed_down += estimate[0].state + 1 < points.size() ? 1 : 0;
        }
    }
    EXPECT_GT(slowed_down, 20);
}

} // namespace
} // namespace het::core::policy
