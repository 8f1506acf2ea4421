// SPDX-License-Identifier: MIT
// What a context learns beyond single jobs: the store, and the sources of energy models.
#include "base/paths.hpp"
#include "context/runtime.hpp"
#include "device/energy/file.hpp"
#include "device/energy/kernel_model.hpp"

namespace het::core {
namespace {

energy::Activity activity_of(const Processor &processor) {
    energy::Activity activity{.working = processor.load.count() != 0};
    for (const DeviceBackend *backend : processor.backends) {
        for (const auto &[subject, time] : backend->busy) {
            activity.busy[subject] += time;
        }
        for (const policy::Load &link : backend->links) {
            activity.working = activity.working || link.count() != 0;
        }
    }
    return activity;
}

} // namespace

void Runtime::recall() {
    std::call_once(recall_once_, [this] {
        if (options_.store.empty()) {
            return;
        }
        auto profiles = store_.load();
        const Lock lock(mutex_);
        stored_ = std::move(profiles);
        topology_.learn(stored_);
        next_save_ = Clock::now() + policy::Load::ticks(options_.save_every);
        recalled_ = true;
    });
}

void Runtime::save_when_due() {
    const auto now = Clock::now();
    if (now < next_save_) {
        return;
    }
    next_save_ = now + policy::Load::ticks(options_.save_every);
    try {
        saver_.post([this] { save(); });
    } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
        // At the limit of threads it waits for the next time, or for the end.
    }
}

void Runtime::save() {
    if (!recalled_) {
        return;
    }
    const std::scoped_lock saving(save_mutex_);
    Lock lock(mutex_);
    const ProfileData news = topology_.take_news();
    lock.unlock();
    if (!news.empty()) {
        store_.save(news);
    }
}

void Runtime::read_energy_file() {
    if (options_.energy_file.empty()) {
        return;
    }
    try {
        board::Snapshot file;
        reinterpret_cast<decltype(&het_config_load)>(plugin_symbol("config", "het_config_load"))(
            options_.energy_file, file);
        topology_.configure(std::move(file));
    } catch (...) {
        warn(fmt::format("going on without the file of energy models: {}", current_error().what()));
    }
}

void Runtime::read_kernel_model(Processor &processor) {
    const auto &root = options_.system_root;
    if (root.empty()) {
        return;
    }
    const cpu::Cluster *cluster = processor.cluster;
    processor.power.from_kernel =
        cluster != nullptr && !cluster->cpus.empty()
            ? energy::kernel_cpu_model(root, cluster->cpus.front(), cluster->threads)
            : energy::kernel_device_model(root, processor.backends.front()->info().pci_address);
    topology_.choose_energy(processor);
}

void Runtime::start_meter(Processor &processor) {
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
        const Lock lock(mutex_);
        return activity_of(processor);
    };
    const auto trouble = [&processor](const Error &error) {
        return fmt::format("{}'s energy is not being measured: {}", processor.name, error.what());
    };
    try {
        processor.meter.start({open, activity,
                               [this, &processor](policy::Window window) {
                                   take_window(processor, std::move(window));
                               },
                               [this, trouble](const Error &error) { warn(trouble(error)); }});
    } catch (...) {
        warnings_.push_back(trouble(current_error()));
    }
}

void Runtime::take_window(Processor &processor, policy::Window window) {
    PowerRecord &power = processor.power;
    Lock lock(mutex_);
    policy::keep_window(power.unsaved, window);
    policy::keep_window(power.windows, std::move(window));
    const auto windows = power.windows;
    const policy::DeviceProfile profile = processor.backends.front()->profile;
    lock.unlock();
    auto fit = policy::fit_power(windows, profile);
    lock.lock();
    if (fit) {
        power.fit = std::move(fit);
        topology_.choose_energy(processor);
    }
}

} // namespace het::core
