// SPDX-License-Identifier: MIT
#pragma once

#include "base/section.hpp"
#include "base/warnings.hpp"
#include "device/options.hpp"
#include "engines/cpu/pools.hpp"

#include <optional>

namespace het::core {

/// `options`, with its `clusters` filled in if they weren't given.
RuntimeOptions with_clusters(RuntimeOptions options, Warnings &warnings);

/// While it lives, a job that waits leaves its core to another thread. It runs no jobs itself: one
/// of those might wait for it, and both would then wait for ever.
class BlockingWait {
public:
    explicit BlockingWait(cpu::Pool &pool) : released_(pool) {
        if (released_.from_task()) {
            substitute_.emplace(pool);
        }
    }
    [[nodiscard]] bool in_job() const { return released_.from_task(); }
    /// Whether another thread has taken its place.
    [[nodiscard]] bool replaced() const { return substitute_ && substitute_->started(); }

private:
    ResumeDuringExit resume_;
    cpu::Pool::ReleasedSlot released_;
    std::optional<cpu::Pool::CompensationThread> substitute_;
};

} // namespace het::core
