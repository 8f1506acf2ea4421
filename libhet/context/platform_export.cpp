// SPDX-License-Identifier: MIT
#include "context/platform_export.hpp"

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
    const policy::DeviceProfile &profile = backend.model.profile;
    const Processor &processor = *backend.processor;
    const auto speeds = [&](bool pinned) {
        const auto speed = [&](Direction direction) {
            constexpr std::uint64_t sample = 64U << 20U;
            // Jobs' copies may have had the link to share, or have been pinned after a while.
            const std::size_t kind = link_kind(direction, pinned);
            return std::max(sample / backend.model.predict_copy(kind, sample).time.count(),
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
    for (const auto &[subject, history] : backend.model.histories) {
        if (!policy::is_copy(subject) && !history.empty()) {
            curves[subject][0] = curve_text("whole", history);
            curves[~subject][1] = curve_text("sliced", history);
        }
    }
    std::string text;
    for (const auto &[fingerprint, both] : curves) {
        text += fmt::format("\n[[device.measured]]\nprofile = \"{:016x}\"\n", fingerprint);
        if (const auto power = backend.model.added_power.find(fingerprint);
            power != backend.model.added_power.end()) {
            put(text, "added_power", power->second.value, "W", HET_MEASURED);
        }
        text += both[0] + both[1];
    }
    return text;
}

std::string device_text(const DeviceBackend &backend) {
    const policy::DeviceProfile &profile = backend.model.profile;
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

std::string platform_text(Runtime &runtime) {
    std::vector<std::pair<DeviceBackend *, double>> backends;
    for (const DeviceHandle *device : runtime.devices.list()) {
        const auto run = [&](std::vector<JobDesc> tasks) {
            std::vector<JobRef> jobs;
            for (JobDesc &desc : tasks) {
                desc.affinity = device->affinity();
                jobs.push_back(runtime.submitter.submit(desc, {}, /*internal=*/true));
            }
            return std::ranges::count_if(jobs, [&](const JobRef &job) {
                       return runtime.waiter.wait(*job) && job->failure;
                   }) == 0;
        };
        runtime.devices.open(*device);
        DeviceBackend *const backend = device->backend;
        backends.emplace_back(backend,
                              backend->discrete() ? measure_both_ways(backend->info(), run) : 0);
    }
    const Locked locked(runtime.lock);
    std::string text =
        "# A platform for `het sim`, from `het profile --export`.\nname = \"exported\"\n";
    put(text, "idle_power", runtime.topology.machine_idle().value, "W", HET_MODELLED);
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
