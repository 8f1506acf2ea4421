// SPDX-License-Identifier: MIT
#include "run/devices.hpp"

#include "base/paths.hpp"
#include "base/text.hpp"
#include "engines/cpu/cores.hpp"
#include "engines/cpu/device.hpp"
#include "model/simulated_device.hpp"

#include <fcntl.h>

#include <map>

namespace het::devd {
namespace {

core::Devices devices_of(std::string_view engine, const DeviceChoice &choice) {
    core::Devices devices;
    if (engine == "cpu") {
        devices.push_back(core::cpu::make_device(choice.threads != 0 ? choice.threads
                                                                     : core::cpu::usable_cores()));
        return devices;
    }
    if (engine == "simulated") {
        if (const char *request = secure_getenv("HET_SIMULATE");
            request != nullptr && *request != 0) {
            core::simulated::devices_of(request)(devices);
        }
        return devices;
    }
    try {
        reinterpret_cast<decltype(&het_engine_discover)>(core::plugin_symbol(
            engine, "het_engine_discover"))({.plugin_dir = plugin_folder(),
                                             .cache_dir = core::cache_dir(),
                                             .share_host_memory = choice.share_host_memory,
                                             .plugin_symbol = core::plugin_symbol},
                                            devices);
    } catch (const core::Error &error) {
        // A plug-in that can't load only means that its vendor's stack isn't installed.
        if (error.code() != ELIBACC) {
            fmt::print(stderr, "het-devd: the {} engine is left out: {}\n", engine, error.what());
        }
    }
    return devices;
}

/// Calls `see(processor, device)` in libhet's order and with its names, until that returns true.
template <class See> void each_device(const DeviceChoice &choice, bool only_cores, const See &see) {
    static constexpr std::array stems{"cpu", "gpu", "dev"};
    std::array<unsigned, stems.size()> counts{};
    std::map<core::Uuid, std::string> names;
    for (const std::string_view engine : {"cpu", "cuda", "opencl", "simulated"}) {
        if (only_cores && engine == "cuda") {
            continue;
        }
        for (auto &device : devices_of(engine, choice)) {
            const core::DeviceInfo &info = device->info();
            std::string &name = names[info.uuid];
            const auto taken = [&](const std::string &text) {
                return std::ranges::any_of(names,
                                           [&](const auto &entry) { return entry.second == text; });
            };
            if (name.empty() && engine == "simulated" && !taken(info.name)) {
                name = info.name;
            }
            while (name.empty()) {
                const std::string next =
                    fmt::format("{}{}", stems.at(info.kind), counts.at(info.kind)++);
                name = taken(next) ? "" : next;
            }
            if (see(name, device)) {
                return;
            }
        }
    }
}

} // namespace

const std::filesystem::path &plugin_folder() {
    static const std::filesystem::path path = fmt::format(
        "/proc/self/fd/{}", open(core::plugin_dir().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    return path;
}

FoundDevice find_device(const DeviceChoice &choice) {
    plugin_folder();
    const std::string wanted = core::lower_case(choice.name);
    FoundDevice found;
    std::string known;
    each_device(choice, wanted.starts_with("cpu0"),
                [&](const std::string &processor, auto &device) {
                    found.name = processor + '/' + device->info().engine;
                    core::append_item(known, found.name);
                    if (wanted == processor || wanted == found.name) {
                        found.device = std::move(device);
                    }
                    return found.device != nullptr;
                });
    if (!found.device) {
        throw core::Error(ENOENT, "unknown device '{}'; there are: {}", choice.name, known);
    }
    return found;
}

std::vector<std::string> processor_names() {
    std::vector<std::string> names;
    each_device({}, false, [&](const std::string &processor, auto & /*device*/) {
        if (std::ranges::count(names, processor) == 0) {
            names.push_back(processor);
        }
        return false;
    });
    return names;
}

} // namespace het::devd
