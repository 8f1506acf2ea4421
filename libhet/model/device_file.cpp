// SPDX-License-Identifier: MIT
#include "model/device_file.hpp"

#include <charconv>

namespace het::core::model {
namespace {

constexpr std::string_view common_keys =
    "name count first kind memory via bandwidth requests request_size units clock speed dispatch "
    "overhead kernels idle_power power states thermal measured copy_engines ";
/// By Kind.
constexpr std::array own_keys{"peak ops_per_cycle", "peak ops_per_cycle lanes", "rows cols",
                              "depth width"};

void read_rates(const Field &table, Device &device) {
    for (const std::string_view key : {"peak", "ops_per_cycle"}) {
        const auto rates = table.find(key);
        if (!rates) {
            continue;
        }
        rates->only(precision_words);
        for (std::size_t index = 0; index < precision_names.size(); ++index) {
            if (const auto rate = rates->find(precision_names.at(index))) {
                device.ops_per_s.at(index) = key == "peak"
                                                 ? rate->positive(Unit::ops_per_s)
                                                 : rate->positive(Unit::ops) * device.units *
                                                       table["clock"].positive(Unit::hertz);
            }
        }
    }
    // Narrower numbers can be widened.
    for (const Precision narrow : {Precision::f16, Precision::i8}) {
        double &rate = device.ops_per_s.at(static_cast<std::size_t>(narrow));
        rate = rate != 0 ? rate : device.ops_per_s.front();
    }
}

void read_model(const Field &table, Device &device) {
    constexpr std::uint32_t most = 1U << 24U;
    for (const Field kernel : table.items("kernels")) {
        device.kernels.push_back(lower_case(kernel.name()));
    }
    if (device.kind == Kind::npu) {
        device.hertz = table["clock"].positive(Unit::hertz);
        device.rows = table["rows"].whole(1, most);
        device.cols = table["cols"].whole(1, most);
        device.ops_per_s.back() = 2 * device.rows * device.cols * device.units * device.hertz;
        if (device.kernels.empty()) {
            device.kernels = {"gemm", "conv2d"};
        }
    } else if (device.kind == Kind::pipeline) {
        device.hertz = table["clock"].positive(Unit::hertz);
        device.depth = table["depth"].whole(0, most);
        device.width = table["width"].positive(Unit::bytes);
        if (device.kernels.empty()) {
            table.refuse("a pipeline needs the list of its 'kernels'");
        }
    } else {
        device.hertz = table.positive("clock", Unit::hertz, device.hertz);
        device.lanes = table.whole("lanes", 0, most, 0);
        read_rates(table, device);
    }
}

void read_energy(const Field &table, Device &device) {
    constexpr std::size_t most_states = 64;
    policy::EnergyModel &model = device.energy;
    model.origin = HET_SIMULATED;
    model.idle = {table.quantity("idle_power", Unit::watts)};
    const auto add = [&](const Field &state, double capacity) {
        model.states.push_back(
            {capacity, {state.quantity("power", Unit::watts, model.idle.value)}});
        if (model.states.back().power < model.idle) {
            state["power"].refuse("is the whole power at work, so it can't be below idle_power");
        }
    };
    for (const Field state : table.items("states")) {
        state.only("clock power");
        const double part =
            state["clock"].positive(Unit::hertz) / table["clock"].positive(Unit::hertz);
        if (part >= 1 || model.states.size() == most_states) {
            state.refuse(
                fmt::format("the states are up to {} clocks below the device's own", most_states));
        }
        static_cast<void>(state["power"]);
        add(state, 1024 * part);
    }
    add(table, 1024);
    std::ranges::sort(model.states, {}, &policy::PowerState::capacity);
    model.settable = model.states.size() > 1;
}

void read_curve(const Field &table, std::string_view key, policy::History &history) {
    for (const Field point : table.items(key)) {
        point.only("size time");
        history.observe(std::max(point["size"].number(), 1.0),
                        Seconds(point["time"].positive(Unit::seconds)));
    }
}

} // namespace

std::uint64_t read_fingerprint(const Field &field) {
    const std::string_view text = field.name();
    std::uint64_t value = 0;
    if (text.size() != 16 ||
        std::from_chars(text.begin(), text.end(), value, 16).ptr != text.end()) {
        field.refuse("must be 16 hexadecimal digits");
    }
    return value;
}

void read_device(const Entry &entry, Platform &platform) {
    const Field &table = entry.table;
    const std::size_t kind = table["kind"].choice(kind_words);
    table.only(std::string(common_keys) + own_keys.at(kind));
    Device device{.name = entry.new_name(platform.devices),
                  .kind = static_cast<Kind>(kind),
                  .units = table.whole("units", 1, 4096, 1),
                  .dispatch = Seconds(table.quantity("dispatch", Unit::seconds)),
                  .overhead = Seconds(table.quantity("overhead", Unit::seconds))};
    if (const auto memory = table.find("memory")) {
        device.memory = entry.index_in(platform.memories, *memory);
    }
    Memory &memory = platform.memories[device.memory];
    memory.copy_engines = table.whole("copy_engines", 1, 64, memory.copy_engines);
    device.path =
        platform.path(entry.via(platform, {memory.fabric}), {},
                      table.positive("bandwidth", Unit::bytes_per_s, unlimited), entry.window());
    device.speed = device.kind == Kind::cpu ? 1 : 0;
    if (const auto speed = table.find("speed")) {
        device.speed = speed->number() > 1e-9 ? speed->number() : 0;
    }
    if (const auto zone = table.find("thermal")) {
        device.zone = entry.index_in(platform.zones, *zone);
    }
    read_model(table, device);
    read_energy(table, device);
    for (const Field kernel : table.items("measured")) {
        kernel.only("profile added_power whole sliced");
        Measured &measured = device.measured[read_fingerprint(kernel["profile"])];
        read_curve(kernel, "whole", measured.whole);
        read_curve(kernel, "sliced", measured.sliced);
        if (const auto power = kernel.find("added_power")) {
            measured.added_power = {power->quantity(Unit::watts)};
        }
    }
    device.twin = entry.number != table.whole("first", 0, UINT32_MAX, 0) &&
                  device.path.bytes_per_s == platform.devices.back().path.bytes_per_s;
    platform.devices.push_back(std::move(device));
}

} // namespace het::core::model
