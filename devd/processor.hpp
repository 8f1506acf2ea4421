// SPDX-License-Identifier: MIT
#pragma once

#include "energy_account.hpp"
#include "het_device.h"
#include "rate_estimator.hpp"
#include "run/in_process.hpp"
#include "store.hpp"
#include "worker/worker.hpp"

namespace het::devd {

/// One device of one engine, and what all contexts on it share. It outlives them.
class Processor {
public:
    struct Options {
        DeviceChoice device;
        std::uint64_t memory_bytes = std::uint64_t{3} << 30U;
        std::optional<std::uint64_t> user_bytes; ///< by default three quarters of that
        std::uint64_t context_bytes = UINT64_MAX;
        std::uint64_t device_bytes = UINT64_MAX; ///< of a discrete device's own memory
        unsigned workers = 16;
        Worker::Options worker;
        /// Called once the daemon's own use of the device has ended for good.
        std::function<void()> on_loss;
    };

    /// What one user's contexts may take together.
    struct Quota {
        Budget memory, workers, extents;
    };

    /// Starts the device.
    explicit Processor(const Options &options) : Processor(options, find_device(options.device)) {}
    Processor(Options options, FoundDevice found);

    /// The hello message, without its epoch. The UUID of the machine's own cores is zero.
    [[nodiscard]] const het_msg_hello &hello() const { return hello_; }
    [[nodiscard]] const Options &options() const { return options_; }
    [[nodiscard]] const std::shared_ptr<InProcessRunner> &daemon() const { return daemon_; }
    [[nodiscard]] Budget &budget() { return budget_; }
    [[nodiscard]] Store &store() { return store_; }
    [[nodiscard]] FifoLock &device_lock() { return device_lock_; }

    [[nodiscard]] EnergyAccount &energy() { return energy_; }

    /// User zero, of a driver that doesn't tell them apart, may take all.
    std::shared_ptr<Quota> quota_of(std::uint16_t user);
    std::shared_ptr<Worker> start_worker(const std::shared_ptr<Quota> &quota,
                                         std::shared_ptr<FifoLock> run_lock,
                                         const WaitContext &wait_context);
    RateEstimator &estimator_of(const core::Kernel &builtin);
    /// How long the next slice of that queue should take.
    core::Seconds slice_time(std::uint64_t context, std::uint32_t queue);

private:
    Options options_;
    std::shared_ptr<InProcessRunner> daemon_;
    het_msg_hello hello_;
    Budget budget_, workers_;
    Store store_;
    FifoLock device_lock_;
    EnergyAccount energy_;
    std::mutex mutex_; ///< protects all below
    std::map<std::uint16_t, std::weak_ptr<Quota>> quotas_;
    std::map<const core::Kernel *, RateEstimator> estimators_;
    std::pair<std::uint64_t, std::uint32_t> last_queue_;
    core::Clock::time_point last_slice_, shared_until_;
};

} // namespace het::devd
