// SPDX-License-Identifier: MIT
#pragma once

#include "memory/tiers/host_pages.hpp"

namespace het::core::tiers {

/// Keeps a job's buffers warm for as long as it runs on the CPU. An operand's `buffer` may be null.
template <class Operand> class CpuJob {
public:
    explicit CpuJob(std::span<const Operand> operands) : operands_(operands) {
        tell(&HostPages::begin_cpu_job);
    }
    CpuJob(const CpuJob &) = delete;
    CpuJob &operator=(const CpuJob &) = delete;
    ~CpuJob() { tell(&HostPages::end_cpu_job); }

private:
    void tell(void (HostPages::*news)()) const {
        for (const Operand &operand : operands_) {
            if (HostPages *pages = operand.buffer ? stored(operand).storage.pages() : nullptr) {
                (pages->*news)();
            }
        }
    }

    std::span<const Operand> operands_;
};

} // namespace het::core::tiers
