// SPDX-License-Identifier: MIT
#pragma once

#include "exec/command_builder.hpp"
#include "memory/boxes.hpp"
#include "memory/eviction_policy.hpp"

#include <vector>

namespace het::core {

/// Finds room for a launch's buffers on a device. While there is plenty, a buffer gets one block.
/// When it is short, each rectangle that a job needs gets its own, and the EvictionPolicy chooses
/// others to evict. The caller holds the context's lock.
class Residency {
public:
    Residency(CommandGraph &commands, CommandBuilder &builder, EvictionPolicy &policy)
        : commands_(commands), builder_(builder), policy_(policy) {}

    /// Sets the launch's blocks, all at once so that none of them evicts another. If they can't
    /// fit, it sets the launch's error and returns false.
    bool reserve(Command &launch, Clock::time_point now);
    /// Copies what only the block holds to the host, and frees it once no command uses it.
    void evict(const Command &launch, Block &block, Clock::time_point now);

private:
    void make_room(Command &launch, std::vector<Box> boxes, Clock::time_point now);

    CommandGraph &commands_;
    CommandBuilder &builder_;
    EvictionPolicy &policy_;
    std::uint64_t tick_ = 0; ///< counts reservations
};

} // namespace het::core
