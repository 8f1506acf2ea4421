// SPDX-License-Identifier: MIT
#include "sharing/config.hpp"
#include "sharing/layout.hpp"
#include "unit/board/scratch.hpp"

namespace het::core::board {
namespace {

using test::fails_with;
using testing::FieldsAre;

Config parse(std::string_view text) { return parse_config(text, "x.toml"); }

policy::EnergyModel model_of(const Snapshot &snapshot, const std::string &device) {
    return snapshot.devices.at(device).energy.value_or(policy::EnergyModel{});
}

using ConfigTest = test::Scratch;

TEST_F(ConfigTest, ReadsEveryKey) {
    const auto config = load_config(put("x.toml", R"(
        weights = { time = 2, energy = 0.5 }
        machine.idle_watts = 60
        [devices.cpu0]
        busy_watts = 95
        [devices.accel0]
        idle_watts = 5
        joules_per_byte = 1e-10
        states = [{ capacity = 1024, watts = 55 }, { capacity = 512, watts = 20.5 }]
    )"));
    EXPECT_THAT(config.weights, FieldsAre(2, 0.5));
    EXPECT_EQ(config.machine_idle, Watts{60});
    const auto only = testing::ElementsAre(FieldsAre(1024, Watts{95}));
    EXPECT_THAT(model_of(config, "cpu0"), FieldsAre(Watts{0}, only, 0, HET_MODELLED, false));
    const auto rising =
        testing::ElementsAre(FieldsAre(512, Watts{20.5}), FieldsAre(1024, Watts{55}));
    EXPECT_THAT(model_of(config, "accel0"),
                FieldsAre(Watts{5}, rising, 1e-10, HET_MODELLED, false));
    EXPECT_TRUE(layout::decode(layout::encode(config)));
}

TEST_F(ConfigTest, ReadsTheDaemonsOwnKeys) {
    const auto config = parse(R"(
        saving = { goal = "energy", limit_celsius = 70, lower_cpu_frequencies = true }
        metrics.port = 9464
        devices.gpu0.power_budget_watts = 300
        [sharing]
        latency_us = 500
        quantum_ms = 8
        patience_ms = 250
        poll = true
        realtime_group = "root"
    )");
    EXPECT_THAT(config.rules, FieldsAre(Seconds(500e-6), Seconds(8e-3), Seconds(0.25), true));
    EXPECT_EQ(config.rights.realtime_group, 0);
    EXPECT_THAT(config.saving, FieldsAre(0, 1));
    EXPECT_EQ(config.limit_celsius, 70);
    EXPECT_TRUE(config.lower_cpu_frequencies);
    EXPECT_EQ(config.metrics_port, 9464);
    EXPECT_EQ(config.budgets.at("gpu0"), Watts{300});
    EXPECT_FALSE(config.devices.at("gpu0").energy);
}

TEST_F(ConfigTest, GoalsAreWeights) {
    EXPECT_THAT(parse("").weights, FieldsAre(1, 0));
    EXPECT_THAT(parse("goal = 'time'").weights, FieldsAre(1, 0));
    EXPECT_THAT(parse("goal = 'energy'").weights, FieldsAre(0, 1));
    EXPECT_THAT(parse("goal = 'balanced'").weights, FieldsAre(1, 0.01));
}

TEST_F(ConfigTest, ReadsABomCrlfAndAnyLetterCase) {
    const auto config =
        parse("\xef\xbb\xbfGoal = \"ENERGY\"\r\n[Devices.GPU0]\r\nBusy_Watts = 300\r\n");
    EXPECT_THAT(config.weights, FieldsAre(0, 1));
    EXPECT_EQ(model_of(config, "gpu0").states.at(0).power, Watts{300});
}

TEST_F(ConfigTest, NamesTheFileLineAndKeyOfAMistake) {
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"\ngoal = ", "x.toml:2: "},
        {"\n\ngaol = 'time'", "x.toml:3: gaol: unknown key; known here: goal, weights"},
        {R"("a\nb" = 1)", R"(x.toml:1: "a\nb": unknown key)"},
        {"goal = 'fast'", "x.toml:1: goal: must be"},
        {"goal = 'time'\ngOAL = 'time'", "is given twice"},
        {"goal = 'time'\n[weights]", "x.toml:2: weights: can't stand beside goal"},
        {"weights = 1", "weights: must be a table"},
        {"weights.time = 1", "weights: needs both"},
        {"weights = {time = 0, energy = 0}", "can't both be 0"},
        {"[weights]\ntime = 1\nenergy = nan", "x.toml:3: weights.energy: must be a number"},
        {"machine.idle_watts = -1", "machine.idle_watts: must be a number"},
        {"machine.idle_watts = '60'", "machine.idle_watts: must be a number"},
        {"machine.idle_watts = true", "machine.idle_watts: must be a number"},
        {"sharing.latency_us = 0", "sharing.latency_us: must be from 25 to"},
        {"sharing.realtime_group = 'no such'", "realtime_group: this machine has no group"},
        {"sharing.max_weight = 99", "max_weight: must be"},
        {"sharing.max_weight = 200.5", "max_weight: must be a whole number"},
        {"sharing.realtime_group = 0", "realtime_group: must be a string"},
        {"saving.lower_cpu_frequencies = 'yes'", "must be true or false"},
        {"metrics.port = 65536", "metrics.port: must be from 1 to 65535"},
        {"metrics.port = 80.5", "metrics.port: must be a whole number"},
        {"devices.a.power_budget_watts = 0", "power_budget_watts: must be above idle_watts"},
        {"[devices.'gpu 0']", "a device's name"},
        {"[devices.a]", "devices.a: needs exactly one"},
        {"[devices.a]\nbusy_watts = 1\nstates = []", "devices.a: needs exactly one"},
        {"[devices.a]\nidle_watts = 2\nbusy_watts = 1", "x.toml:3: devices.a.busy_watts: is the"},
        {"devices.a.states = 1", "must be an array"},
        {"devices.a.states = []", "from 1 to 32 states"},
        {"devices.a.states = [{watts = 1}]", "devices.a.states[0]: needs both"},
        {"devices.a.states = [{capacity = 0, watts = 1}]", "states[0].capacity: must be above 0"},
        {"devices.a.states = [{capacity = 1, watts = 1},\n{capacity = 1, watts = 2}]",
         "x.toml:2: devices.a.states[1].capacity"},
    };
    for (const auto &mistake : mistakes) {
        EXPECT_THAT([&] { parse(mistake.first); }, fails_with(mistake.second)) << mistake.first;
    }
}

TEST_F(ConfigTest, RefusesWhatIsPastItsLimits) {
    std::string devices;
    for (std::size_t i = 0; i < max_devices; ++i) {
        devices += fmt::format("devices.d{}.busy_watts = 1\n", i);
    }
    EXPECT_EQ(parse(devices).devices.size(), max_devices);
    EXPECT_THAT([&] { parse(devices + "devices.e.busy_watts = 1"); }, fails_with("64 devices"));

    std::string deep;
    for (std::size_t i = 0; i < max_config_dots; ++i) {
        deep += "a.";
    }
    EXPECT_THAT([&] { parse(deep + "a = 1"); }, fails_with("unknown key"));
    EXPECT_THAT([&] { parse(deep + "a.a = 1"); }, fails_with("8192 dots"));
    EXPECT_THAT([&] { parse("a = " + std::string(100000, '[')); }, fails_with("depth"));
    EXPECT_THAT([&] { load_config("/dev/zero"); }, fails_with("256 KiB"));
    EXPECT_THAT([&] { load_config(dir); }, fails_with("Is a directory"));
    EXPECT_THAT([&] { load_config(dir / "absent"); }, fails_with("absent: No such file"));
}

} // namespace
} // namespace het::core::board
