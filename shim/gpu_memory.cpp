// SPDX-License-Identifier: MIT
#include "gpu_memory.hpp"

namespace het::shim {

void GpuMemory::refresh_pools(bool trim) {
    constexpr int reserved_in_pool = 5;   // CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
    constexpr int reserved_in_graphs = 2; // CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT
    if (pools_.empty()) {
        return;
    }
    const DriverCallGuard guard;
    for (const auto &[pool, state] : pools_) {
        if (trim) {
            pool != graph_pool ? driver.cuMemPoolTrimTo(pool, 0)
                               : driver.cuDeviceGraphMemTrim(ordinal_);
        }
        state->reserved = 0;
        pool != graph_pool
            ? driver.cuMemPoolGetAttribute(pool, reserved_in_pool, &state->reserved)
            : driver.cuDeviceGetGraphMemAttribute(ordinal_, reserved_in_graphs, &state->reserved);
        state->charge.set(std::max(state->in_use, state->reserved));
    }
}

void GpuMemory::refresh() {
    const std::scoped_lock lock(mutex_);
    refresh_pools(false);
}

bool GpuMemory::raise(Charge &charge, std::uint64_t bytes) {
    if (charge.try_raise(bytes)) {
        return true;
    }
    refresh_pools(true);
    return charge.try_raise(bytes);
}

std::shared_ptr<Charge> GpuMemory::charge(std::uint64_t bytes) {
    auto result = std::make_shared<Charge>(budget);
    const std::scoped_lock lock(mutex_);
    return raise(*result, bytes) ? result : nullptr;
}

std::shared_ptr<GpuMemory::PoolState> GpuMemory::state_of(Pool pool) {
    auto &state = pools_[pool];
    if (!state) {
        state = std::make_shared<PoolState>(budget);
    }
    return state;
}

ChargeHandle GpuMemory::charge_in_pool(Pool pool, std::uint64_t bytes) {
    std::unique_lock lock(mutex_);
    auto state = state_of(pool);
    if (bytes > UINT64_MAX - state->in_use || !raise(state->charge, state->in_use + bytes)) {
        return nullptr;
    }
    state->in_use += bytes;
    lock.unlock();
    return {state.get(), [this, state, bytes](void * /*state*/) {
                const std::scoped_lock relock(mutex_);
                state->in_use -= bytes;
                state->charge.set(std::max(state->in_use, state->reserved));
            }};
}

void GpuMemory::add_pool(Pool pool) {
    const std::scoped_lock lock(mutex_);
    state_of(pool);
}

bool GpuMemory::has_pool(Pool pool) {
    if (const std::scoped_lock lock(mutex_); pools_.contains(pool)) {
        return true;
    }
    Pool usual = nullptr;
    return driver.cuDeviceGetDefaultMemPool(&usual, ordinal_) == success && usual == pool;
}

bool GpuMemory::remove_pool(Pool pool) {
    const std::scoped_lock lock(mutex_);
    const auto removed = pools_.extract(pool);
    if (removed) {
        // What is still in use stays charged until it is freed.
        removed.mapped()->reserved = 0;
        removed.mapped()->charge.set(removed.mapped()->in_use);
    }
    return !removed.empty();
}

} // namespace het::shim
