// SPDX-License-Identifier: MIT
// The daemon's devices and programs, live.
#include "commands.hpp"
#include "json.hpp"
#include "status.hpp"
#include "terminal.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <thread>
#include <utility>

namespace het::cli {
namespace {

namespace board = core::board;
using core::Clock;

std::string bar(double own, double foreign) {
    constexpr double width = 10;
    const auto cells = [](double part) {
        return static_cast<std::size_t>(std::lround(std::clamp(part, 0.0, 1.0) * width));
    };
    std::string text(cells(own), '#');
    text.resize(cells(own + foreign), '+');
    text.resize(cells(1), '.');
    return text;
}

/// "~" marks a modelled figure.
std::string watts(double value, std::uint32_t origin) {
    return value < 0 ? "-" : (origin == HET_MEASURED ? "" : "~") + si(value, "W");
}

/// Turns totals into rates.
class Rates {
public:
    void begin_frame() {
        const auto now = Clock::now();
        elapsed_ = now - std::exchange(time_, now);
        before_ = std::exchange(latest_, {});
    }

    std::string of(std::uint64_t client, const board::Name &device, std::uint64_t total) {
        const std::pair key(client, device);
        latest_[key] = total;
        const auto found = before_.find(key);
        return found == before_.end() || total < found->second
                   ? "-"
                   : fmt::format("{:.0f}",
                                 static_cast<double>(total - found->second) / elapsed_.count());
    }

private:
    std::map<std::pair<std::uint64_t, board::Name>, std::uint64_t> before_, latest_;
    Clock::time_point time_;
    core::Seconds elapsed_{};
};

std::string headline(const board::Status &status) {
    const board::MachineUse &machine = status.usage.machine;
    return fmt::format("het-schedd {}   contexts {}   weights: time {:g}, energy {:g}{}{}\n",
                       status.pid, machine.clients, status.snapshot.weights.time,
                       status.snapshot.weights.energy, machine.on_battery != 0 ? "   battery" : "",
                       machine.celsius >= 0 ? fmt::format("   {:.0f} C", machine.celsius) : "");
}

std::string frame(board::Status status, Rates &rates) {
    constexpr std::uint64_t no_client = UINT64_MAX;
    rates.begin_frame();
    std::vector<Row> devices{
        {"DEVICE", "LOAD", "HET", "OTHERS", "RUNS/S", "BACKLOG", "POWER", "BUDGET"}};
    for (const board::DeviceUse &use : status.usage.devices) {
        devices.push_back({std::string(board::text_of(use.name)), bar(use.busy, use.foreign),
                           percent(use.busy), percent(use.foreign),
                           rates.of(no_client, use.name, use.launches), si(use.backlog_s, "s"),
                           watts(use.watts, use.power_origin),
                           watts(use.budget_watts, HET_MEASURED)});
    }
    std::ranges::sort(status.usage.programs, {}, [](const board::ProgramUse &use) {
        return std::tuple(!use.governed(), -use.share, use.client, use.device);
    });
    return fmt::format("{}\n{}\n{}", headline(status), format_table(devices),
                       format_programs(status.usage.programs, "RUNS/S", [&](const auto &use) {
                           return rates.of(use.client, use.device, use.launches);
                       }));
}

} // namespace

void top(double seconds, unsigned frames, bool json) {
    if (!(seconds >= 0.1 && seconds <= 3600)) { // NOLINT(readability-simplify-boolean-expr): NaN
        throw Error(EINVAL, "--interval must be from 0.1 to 3600 seconds");
    }
    if (json) {
        print_json(read_board());
        for (unsigned shown = 1; shown < frames && std::fflush(stdout) == 0; ++shown) {
            std::this_thread::sleep_for(core::Seconds(seconds));
            print_json(read_board());
        }
        return;
    }
    Rates rates;
    std::string text = frame(read_board(), rates);
    const Terminal terminal(frames == 0);
    for (unsigned shown = 1; terminal.show(text) && shown != frames; ++shown) {
        if (!terminal.pause(core::Seconds(seconds))) {
            break;
        }
        try {
            text = frame(read_board(), rates);
        } catch (const WorkFailed &error) {
            text = fmt::format("{}\n", error.what()); // it may be restarting
        }
    }
}

} // namespace het::cli
