// SPDX-License-Identifier: MIT
#pragma once

#include "allocations.hpp"

namespace het::shim {

/// Charges a process's memory on one GPU to its budget. Any thread may call it.
///
/// A pool is charged for what it has reserved, as the driver tells it, so the charge can't drift.
/// Only what the program has asked for is ever refused, and only after the pools have been trimmed.
class GpuMemory {
public:
    /// Stands for the memory that the driver keeps for the allocations in graphs.
    static constexpr std::nullptr_t graph_pool = nullptr;

    GpuMemory(Ordinal ordinal, const Uuid &uuid,
              const std::vector<core::board::ProgramScope> &scopes,
              core::board::MemoryLedger *ledger)
        : budget(uuid, scopes, ledger), ordinal_(ordinal) {}

    /// These two return null if that would pass a limit.
    std::shared_ptr<Charge> charge(std::uint64_t bytes);
    ChargeHandle charge_in_pool(Pool pool, std::uint64_t bytes);

    void add_pool(Pool pool);
    /// Whether it has been added, or is the GPU's default pool.
    bool has_pool(Pool pool);
    /// Call it before the pool is destroyed. Returns whether it had been added.
    bool remove_pool(Pool pool);
    /// Asks the driver what the pools have reserved, which falls whenever the program synchronises.
    void refresh();

    Budget budget;

private:
    struct PoolState {
        explicit PoolState(Budget &budget) : charge(budget) {}

        Charge charge;
        std::uint64_t in_use = 0;
        std::uint64_t reserved = 0;
    };

    std::shared_ptr<PoolState> state_of(Pool pool);
    void refresh_pools(bool trim);
    bool raise(Charge &charge, std::uint64_t bytes);

    Ordinal ordinal_;
    std::mutex mutex_; ///< protects the pools and their states
    std::map<Pool, std::shared_ptr<PoolState>> pools_;
};

} // namespace het::shim
