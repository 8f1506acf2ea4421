// SPDX-License-Identifier: MIT
#pragma once

#include "base/fork.hpp"
#include "gpu_memory.hpp"
#include "reporter.hpp"
#include "sharing/lease_client.hpp"

#include <deque>

namespace het::shim {

struct Gpu {
    Gpu(Ordinal number, const Uuid &own_uuid, const std::vector<core::board::ProgramScope> &scopes,
        core::board::MemoryLedger *ledger);

    const Ordinal ordinal;
    const core::board::Identity identity;
    Pacer pacer;
    GpuMemory memory;
    Reporter reporter;
};

/// All that the shim keeps. It is never destroyed, since the program may call CUDA to the very end.
class Process {
public:
    /// Call it once the driver has been initialised. Doing so again is harmless.
    static void start();
    /// Null before that, during exit(), and in the child of a fork(), where CUDA doesn't work.
    /// Every hook then passes its call on unchanged.
    static Process *get() {
        Process *const process = instance.load(std::memory_order_acquire);
        return process != nullptr && !process->lineage_.inherited() ? process : nullptr;
    }

    /// These return null if there is none.
    Gpu *gpu(Ordinal ordinal);
    Gpu *gpu_of(Context context);
    std::deque<Gpu> &gpus() { return gpus_; }

    /// Call it before any context may be destroyed.
    void forget_contexts();

    Allocations allocations;

private:
    Process();
    std::vector<core::LeaseClient::Processor> describe_gpus();
    static void stop();

    static inline std::atomic<Process *> instance{nullptr};

    const core::Lineage lineage_ = core::Lineage::watch();
    std::unique_ptr<core::board::MemoryLedger> ledger_;
    std::deque<Gpu> gpus_; ///< by ordinal
    /// Counts the calls of forget_contexts(), after which a context's handle may be used again.
    std::atomic<std::uint64_t> generation_{1};
    core::ContextLock lock_;
    core::Warnings warnings_; ///< `het exec` has given them already
    core::LeaseClient leases_;
};

} // namespace het::shim
