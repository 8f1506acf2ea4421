// SPDX-License-Identifier: MIT
#pragma once

#include "base/warnings.hpp"
#include "device/options.hpp"
#include "device/topology.hpp"

namespace het::core {

/// Finds the processors' energy models: in a file, in Linux's own, or by fitting one to a counter.
/// Topology::choose_energy() takes the best of them.
class EnergySources {
public:
    /// Reads the file of energy models.
    EnergySources(const RuntimeOptions &options, ContextLock &lock, Topology &topology,
                  Warnings &warnings);

    /// Reads Linux's models of the processors that are new since the last call.
    void read_kernel_models() HET_UNLOCKED;
    /// Fits a model to each processor's counter readings, if they have changed.
    void fit() HET_UNLOCKED;
    /// Doing so again is harmless.
    void start_meter(Processor &processor) HET_LOCKED;

private:
    const RuntimeOptions &options_;
    ContextLock &lock_;
    Topology &topology_ HET_GUARDED;
    Warnings &warnings_;
    std::size_t processors_read_ HET_GUARDED = 0;
};

} // namespace het::core
