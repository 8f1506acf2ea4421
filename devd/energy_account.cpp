// SPDX-License-Identifier: MIT
#include "energy_account.hpp"

#include "base/paths.hpp"
#include "device/energy/file.hpp"
#include "model/simulated_device.hpp"
#include "policy/cost.hpp"

#include <cmath>

namespace het::devd {
namespace {

namespace policy = core::policy;

constexpr std::uint64_t copies = policy::link_kind(policy::Direction::upload, true);
constexpr std::uint64_t clients_kernels = policy::peer_link + 1;

policy::EnergyModel first_model(const core::Device &device, const std::string &name) {
    if (const auto *const stated = core::simulated::stated_by(device)) {
        return stated->energy;
    }
    core::board::Snapshot file;
    try {
        if (const auto path = core::energy_file(); !path.empty()) {
            reinterpret_cast<decltype(&het_config_load)>(
                core::plugin_symbol("config", "het_config_load"))(path, file);
        }
    } catch (const core::Error &error) {
        fmt::print(stderr, "het-devd: going on without the file of energy models: {}\n",
                   error.what());
    }
    return file.devices[name].energy.value_or(
        policy::default_energy(device.info().kind, device.info().units));
}

__le32 whole(double value) {
    return static_cast<__le32>(std::clamp<double>(std::round(value), 0, UINT32_MAX));
}

} // namespace

EnergyAccount::EnergyAccount(const core::Device &device, const std::string &name)
    : model_(first_model(device, name)) {
    const core::DeviceInfo &info = device.info();
    if (core::simulated::stated_by(device) != nullptr) {
        return;
    }
    meter_.start({.open =
                      [&info] {
                          return info.kind == HET_DEVICE_CPU ? core::energy::open_rapl("/")
                                                             : core::energy::open_nvml(info.uuid);
                      },
                  .activity =
                      [this] {
                          const std::scoped_lock lock(mutex_);
                          return core::energy::Activity{busy_, commands_ != 0};
                      },
                  .measured = [this](const policy::Window &window) { fit(window); },
                  .failed =
                      [name](const core::Error &error) {
                          fmt::print(stderr, "het-devd: {}'s energy is not being measured: {}\n",
                                     name, error.what());
                      }});
}

std::shared_ptr<void> EnergyAccount::working() {
    ++commands_;
    meter_.wake();
    return {this, [](EnergyAccount *self) { --self->commands_; }};
}

core::Joules EnergyAccount::launch(const core::Kernel *kernel, core::Seconds time) {
    const std::uint64_t subject = kernel != nullptr ? kernel->fingerprint : clients_kernels;
    const std::scoped_lock lock(mutex_);
    busy_[subject] += time;
    const auto own = added_.find(subject);
    return (own != added_.end() ? own->second : model_.states.back().power - model_.idle) * time;
}

core::Joules EnergyAccount::copy(std::uint64_t bytes, core::Seconds time) {
    const std::scoped_lock lock(mutex_);
    busy_[copies] += time;
    copied_bytes_ += static_cast<double>(bytes);
    return {model_.joules_per_byte * static_cast<double>(bytes)};
}

het_msg_power EnergyAccount::message() const {
    const std::scoped_lock lock(mutex_);
    return {.idle_mw = whole(model_.idle.value * 1e3),
            .busy_mw = whole(model_.states.back().power.value * 1e3),
            .pj_per_byte = whole(model_.joules_per_byte * 1e12),
            .flags = model_.origin == HET_MEASURED ? HET_POWER_MEASURED : 0};
}

std::shared_ptr<void> EnergyAccount::subscribe(std::function<void(het_msg_power)> tell) {
    std::unique_lock lock(subscribers_mutex_);
    tell(message());
    const auto entry = subscribers_.insert(subscribers_.end(), std::move(tell));
    lock.unlock();
    return {this, [entry](EnergyAccount *self) {
                const std::scoped_lock again(self->subscribers_mutex_);
                self->subscribers_.erase(entry);
            }};
}

void EnergyAccount::fit(const policy::Window &window) {
    policy::keep_window(windows_, window);
    policy::DeviceProfile profile;
    if (const std::scoped_lock lock(mutex_); copied_bytes_ != 0) {
        profile.link_bytes_per_s.at(copies) = copied_bytes_ / busy_[copies].count();
    }
    const auto fitted = policy::fit_power(windows_, profile);
    if (!fitted) {
        return;
    }
    const std::scoped_lock telling(subscribers_mutex_);
    {
        const std::scoped_lock lock(mutex_);
        model_ = policy::model_of(*fitted, model_);
        added_ = fitted->added;
    }
    for (const auto &tell : subscribers_) {
        tell(message());
    }
}

} // namespace het::devd
