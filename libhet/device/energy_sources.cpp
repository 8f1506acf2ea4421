// SPDX-License-Identifier: MIT
#include "device/energy_sources.hpp"

#include "base/paths.hpp"
#include "base/section.hpp"
#include "device/energy/file.hpp"
#include "device/energy/kernel_model.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace het::core {
namespace {

energy::Activity activity_of(const Processor &processor) {
    energy::Activity activity{.working = processor.gate.has_launches()};
    for (const DeviceBackend *backend : processor.backends) {
        for (const auto &[subject, time] : backend->model.busy) {
            activity.busy[subject] += time;
        }
        for (const policy::Load &link : backend->links) {
            activity.working = activity.working || link.count() != 0;
        }
    }
    return activity;
}

} // namespace

EnergySources::EnergySources(const RuntimeOptions &options, ContextLock &lock, Topology &topology,
                             Warnings &warnings)
    : options_(options), lock_(lock), topology_(topology), warnings_(warnings) {
    if (options.energy_file.empty()) {
        return;
    }
    try {
        board::Snapshot file;
        reinterpret_cast<decltype(&het_config_load)>(plugin_symbol("config", "het_config_load"))(
            options.energy_file, file);
        topology.configure(std::move(file));
    } catch (...) {
        warnings.add(
            fmt::format("going on without the file of energy models: {}", current_error().what()));
    }
}

void EnergySources::read_kernel_models() {
    std::vector<Processor *> unread;
    for (const Locked locked(lock_); processors_read_ < topology_.processors().size();) {
        unread.push_back(&topology_.processors()[processors_read_++]);
    }
    const auto &root = options_.system_root;
    for (Processor *processor : root.empty() ? std::span<Processor *>() : unread) {
        const cpu::Cluster *const cluster = processor->cluster;
        auto model =
            cluster != nullptr && !cluster->cpus.empty()
                ? energy::kernel_cpu_model(root, cluster->cpus.front(), cluster->threads)
                : energy::kernel_device_model(root, processor->handle.backend->info().pci_address);
        const Locked locked(lock_);
        processor->power.from_kernel = std::move(model);
        topology_.choose_energy(*processor);
    }
}

void EnergySources::fit() {
    for (;;) {
        Processor *processor = nullptr;
        std::vector<policy::Window> windows;
        policy::DeviceProfile profile;
        {
            const Locked locked(lock_);
            const auto found = std::ranges::find_if(topology_.processors(), [](Processor &each) {
                return std::exchange(each.power.needs_fit, false);
            });
            if (found == topology_.processors().end()) {
                return;
            }
            processor = &*found;
            windows = processor->power.windows;
            profile = processor->backends.front()->model.profile;
        }
        if (auto fit = policy::fit_power(windows, profile)) {
            const Locked locked(lock_);
            processor->power.fit = std::move(fit);
            topology_.choose_energy(*processor);
        }
    }
}

void EnergySources::start_meter(Processor &processor) {
    const DeviceInfo &info = processor.backends.front()->info();
    // RAPL can't tell the clusters of a package apart.
    const bool has_counter = info.kind == HET_DEVICE_GPU ||
                             (info.kind == HET_DEVICE_CPU && options_.clusters.size() == 1);
    if (!has_counter || options_.system_root.empty() || processor.power.from_kernel ||
        std::exchange(processor.power.metered, true)) {
        return;
    }
    const auto open = [this, &info] {
        const Section section(Section::library);
        return info.kind == HET_DEVICE_CPU ? energy::open_rapl(options_.system_root)
                                           : energy::open_nvml(info.uuid);
    };
    const auto activity = [this, &processor] {
        const Locked locked(lock_);
        return activity_of(processor);
    };
    const auto measured = [this, &power = processor.power](const policy::Window &window) {
        {
            const Locked locked(lock_);
            policy::keep_window(power.unsaved, window);
            policy::keep_window(power.windows, window);
            power.needs_fit = true;
        }
        fit();
    };
    const auto failed = [this, &processor](const Error &error) {
        warnings_.add(
            fmt::format("{}'s energy is not being measured: {}", processor.name, error.what()));
    };
    try {
        processor.meter.start({open, activity, measured, failed});
    } catch (...) {
        failed(current_error());
    }
}

} // namespace het::core
