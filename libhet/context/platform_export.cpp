// SPDX-License-Identifier: MIT
// The context's machine as a platform for `het sim`.
#include "context/runtime.hpp"
#include "graph/builtins.hpp"
#include "observe/trace/quote.hpp"

#include <fmt/format.h>

#include <ranges>

namespace het::core {
namespace {

using policy::Direction;

std::string_view origin_name(Origin origin) {
    return std::array{"modelled", "measured", "simulated"}.at(origin);
}

void put(std::string &text, std::string_view key, double value, std::string_view unit,
         Origin origin) {
    text += fmt::format("{} = \"{:.6g} {}\" # {}\n", key, value, unit, origin_name(origin));
}

std::string link_text(DeviceBackend &backend, double both_ways) {
    const policy::DeviceProfile &profile = backend.profile;
    const Processor &processor = *backend.processor;
    const auto speeds = [&](bool pinned) {
        const auto speed = [&](Direction direction) {
            constexpr std::uint64_t sample = 64U << 20U;
            // Jobs' copies may have had the link to share, or have been pinned after a while.
            const std::size_t kind = link_kind(direction, pinned);
            return std::max(sample / link_time(backend, kind, sample).time.count(),
                            profile.link_bytes_per_s.at(kind));
        };
        return fmt::format(R"(["{:.6g} B/s", "{:.6g} B/s"] # {})", speed(Direction::upload),
                           speed(Direction::download), origin_name(profile.origin));
    };
    const std::string memory = trace::quote(processor.name + " memory");
    std::string text = fmt::format("\n[[memory]]\nname = {}\ncapacity = {}\n\n[[link]]\nbetween = "
                                   "[\"host\", {}]\nbandwidth = {}\npageable = {}\n",
                                   memory, std::max<std::uint64_t>(backend.arena.capacity, 1),
                                   memory, speeds(true), speeds(false));
    if (both_ways > 0) {
        put(text, "both_ways", both_ways, "B/s", profile.origin);
    }
    put(text, "setup", profile.least_run.count(), "s", profile.origin);
    const auto &fit = processor.power.fit;
    put(text, "energy", processor.energy.joules_per_byte, "J/B",
        fit && fit->joules_per_byte ? processor.energy.origin : HET_MODELLED);
    return text;
}

std::string curve_text(std::string_view key, const policy::History &history) {
    std::string text;
    for (const auto &point : history.classes() | std::views::values) {
        text += fmt::format("  {{ size = {:.9e}, time = {:.5e} }},\n", point.size,
                            point.rate * point.size);
    }
    return text.empty() ? text : fmt::format("{} = [\n{}]\n", key, text);
}

/// A kernel's times are filed under its fingerprint, and those of its slices under the complement.
/// Nothing tells which is which, so each history is written both ways.
std::string kernels_text(const DeviceBackend &backend) {
    std::map<std::uint64_t, std::array<std::string, 2>> curves;
    for (const auto &[subject, history] : backend.histories) {
        if (!policy::is_copy(subject) && !history.empty()) {
            curves[subject][0] = curve_text("whole", history);
            curves[~subject][1] = curve_text("sliced", history);
        }
    }
    std::string text;
    for (const auto &[fingerprint, both] : curves) {
        text += fmt::format("\n[[device.measured]]\nprofile = \"{:016x}\"\n", fingerprint);
        if (const auto power = backend.added_power.find(fingerprint);
            power != backend.added_power.end()) {
            put(text, "added_power", power->second.value, "W", HET_MEASURED);
        }
        text += both[0] + both[1];
    }
    return text;
}

std::string device_text(const DeviceBackend &backend) {
    const policy::DeviceProfile &profile = backend.profile;
    const Processor &processor = *backend.processor;
    const bool cores = processor.cluster != nullptr;
    std::string text =
        fmt::format("\n[[device]] # {}\nname = {}\nkind = \"{}\"\nunits = {}\n",
                    trace::quote(backend.info().description), trace::quote(processor.name),
                    cores ? "cpu" : "gpu", backend.info().units);
    if (backend.discrete()) {
        text += fmt::format("memory = {}\n", trace::quote(processor.name + " memory"));
    }
    text += cores ? fmt::format("speed = {}\n", processor.cluster->capacity / 1024.0)
                  : fmt::format("lanes = {:.0f}\n", profile.lanes);
    put(text, "peak.f32", profile.flops, "FLOP/s", profile.origin);
    if (backend.info().float64) {
        put(text, "peak.f64", profile.float64_flops, "FLOP/s", profile.probe_origin);
    }
    put(text, "bandwidth", profile.bytes_per_s, "B/s", profile.origin);
    put(text, "dispatch", profile.dispatch.count(), "s", profile.origin);
    put(text, "overhead", profile.least_run.count(), "s", profile.origin);
    const policy::EnergyModel &energy = processor.energy;
    put(text, "idle_power", energy.idle.value, "W", energy.origin);
    put(text, "power", std::max(energy.states.back().power, energy.idle).value, "W", energy.origin);
    return text + kernels_text(backend);
}

} // namespace

/// One pinned buffer goes up while another comes down. The best of a few tries counts.
double Runtime::measure_both_ways(const Target &target) {
    const Shape shape{
        HET_F32, sizeof(float), 1,
        std::min<std::uint64_t>(16U << 20U, target.first_backend()->info().memory_bytes / 64)};
    const auto vector = [&](const Shape &of) {
        return Arg{.kind = HET_ARG_BUFFER,
                   .type = HET_F32,
                   .buffer = std::make_shared<Buffer>(of, nullptr, true),
                   .view = of.whole()};
    };
    const Arg rising = vector(shape);
    const Arg falling = vector(shape);
    const Arg sum = vector({HET_F32, sizeof(float), 1, 1});
    Arg one;
    one.set(HET_F32, 1.0F);
    const auto launch = [&](const char *kernel, std::vector<Arg> args) {
        JobDesc task = make_task(find_builtin(kernel), std::move(args), {});
        task.target = &target;
        return submit(task, {}, true);
    };
    const auto host = [&](const Arg &arg, Use use) {
        return submit(make_host_task(arg.buffer, arg.view, use), {}, true);
    };
    Seconds least = Seconds::max();
    for (int round = 0; round < 6; ++round) {
        wait(*launch("axpy", {one, rising, falling}));
        wait(*host(rising, HET_UPDATE));
        const auto start = Clock::now();
        const std::array jobs{launch("reduce", {rising, sum}), host(falling, HET_READ)};
        for (const JobRef &job : jobs) {
            wait(*job);
        }
        if (jobs[0]->failure || jobs[1]->failure) {
            return 0;
        }
        least = std::min<Seconds>(least, Clock::now() - start);
    }
    return 2 * static_cast<double>(shape.bytes()) / least.count();
}

std::string Runtime::platform_text() {
    std::vector<std::pair<DeviceBackend *, double>> backends;
    for (const Target *target : devices()) {
        open(*target);
        DeviceBackend *const backend = target->first_backend();
        backends.emplace_back(backend, backend->discrete() ? measure_both_ways(*target) : 0);
    }
    const Lock lock(mutex_);
    std::string text =
        "# A platform for `het sim`, from `het profile --export`.\nname = \"exported\"\n";
    put(text, "idle_power", topology_.machine_idle().value, "W", HET_MODELLED);
    text += "\n[[memory]]\nname = \"host\"\n";
    for (const auto &[backend, both_ways] : backends) {
        text += backend->discrete() ? link_text(*backend, both_ways) : "";
    }
    for (const auto &entry : backends) {
        text += device_text(*entry.first);
    }
    return text;
}

} // namespace het::core
