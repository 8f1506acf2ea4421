// SPDX-License-Identifier: MIT
#pragma once

#include "device/energy_sources.hpp"
#include "device/store/profile_store.hpp"

#include <atomic>
#include <mutex>
#include <string>

namespace het::core {

/// Loads what earlier programs have learned into the topology, and saves what this one learns.
class ProfileSync {
public:
    ProfileSync(const RuntimeOptions &options, ContextLock &lock, Topology &topology,
                EnergySources &energy, Warnings &warnings)
        : options_(options), lock_(lock), topology_(topology), energy_(energy),
          store_(options.store, [&warnings](std::string text) { warnings.add(std::move(text)); }) {}

    /// Only the first call does anything. Nothing is saved before it.
    void load() HET_UNLOCKED;
    /// For backends that were added after load().
    void apply() HET_LOCKED { topology_.learn(unclaimed_); }
    /// Starts a save in the background, if the last was long enough ago.
    void save_when_due() HET_LOCKED;
    void save() HET_UNLOCKED;
    void stop() { saver_.stop(); }

private:
    const RuntimeOptions &options_;
    ContextLock &lock_;
    Topology &topology_ HET_GUARDED;
    EnergySources &energy_;
    ProfileStore store_;
    ProfileData unclaimed_ HET_GUARDED; ///< on devices that haven't been found
    Clock::time_point next_save_ HET_GUARDED = never;
    std::once_flag load_once_;
    std::atomic<bool> loaded_{false};
    std::mutex save_mutex_; ///< held for a whole save; taken before the context's lock
    WorkQueue saver_;
};

} // namespace het::core
