// SPDX-License-Identifier: MIT
#pragma once

#include "device/energy/meter.hpp"
#include "hal/engine.hpp"
#include "het_device.h"

#include <list>

namespace het::devd {

/// A processor's energy model, and what commands cost by it. It starts from the sources that libhet
/// has, and is fitted to the processor's counter if there is one. Any thread may call it.
class EnergyAccount {
public:
    /// `name` is the processor's, as in the file of energy models.
    EnergyAccount(const core::Device &device, const std::string &name);

    /// For as long as the result lives, the processor has a command.
    [[nodiscard]] std::shared_ptr<void> working();
    /// Each notes work that has ended, and returns its energy above idle. `kernel` is a built-in,
    /// or null for any of the clients' own.
    core::Joules launch(const core::Kernel *kernel, core::Seconds time);
    core::Joules copy(std::uint64_t bytes, core::Seconds time);

    /// Calls `tell` with the model now, and with each new one until the result is destroyed.
    [[nodiscard]] std::shared_ptr<void> subscribe(std::function<void(het_msg_power)> tell);

private:
    void fit(const core::policy::Window &window);
    [[nodiscard]] het_msg_power message() const;

    std::atomic<unsigned> commands_ = 0;
    std::mutex subscribers_mutex_; ///< held while they are told; taken before mutex_
    std::list<std::function<void(het_msg_power)>> subscribers_;
    mutable std::mutex mutex_; ///< protects the next four
    core::policy::EnergyModel model_;
    std::map<std::uint64_t, core::Watts> added_; ///< by kernel, where it is known
    core::policy::BusyTimes busy_;
    double copied_bytes_ = 0;
    std::vector<core::policy::Window> windows_; ///< the meter's thread's
    core::energy::Meter meter_;
};

} // namespace het::devd
