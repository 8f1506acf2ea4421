// SPDX-License-Identifier: MIT
#pragma once

#include "base/mutex.hpp"
#include "engines/engine.hpp"
#include "memory/validity.hpp"

#include <deque>
#include <mutex>

namespace het::core {

class Block;

/// A discrete device's memory. Its books are kept for the time when all commands given so far will
/// have run, and the runtime's lock protects them.
class Arena {
public:
    /// A block that has been evicted, but that commands still use.
    struct Leaving {
        std::shared_ptr<Arrival> gone;
        std::uint64_t bytes;
    };

    MemoryId id = host_memory;
    DiscreteDevice *device = nullptr;
    Mutex *lock = nullptr; ///< the runtime's

    std::uint64_t capacity = 0;
    std::uint64_t planned = 0; ///< the bytes of `blocks`
    std::vector<Block *> blocks;
    std::deque<Leaving> leaving; ///< oldest first
    std::uint64_t spills = 0;    ///< evictions so far that wrote to the host

    void enter(Block &block);
    void leave(Block &block);

    /// What must have gone before all that is planned fits.
    [[nodiscard]] std::vector<std::shared_ptr<Arrival>> obstacles();

    /// Quick enough to be called under the runtime's lock. The memory is reused or freed later.
    void discard(std::unique_ptr<Memory> memory);
    /// These two are called without that lock. With `zeros`, the memory is all zero.
    std::unique_ptr<Memory> allocate(const Shape &shape, bool zeros);
    void sweep();

private:
    std::mutex device_mutex_; ///< held while memory is freed or allocated, so the one comes first
    Mutex spares_mutex_;
    std::vector<std::unique_ptr<Memory>> spares_;
};

/// For a launch that needs `bytes` at once.
inline Error no_room(std::uint64_t bytes, const Arena &arena) {
    return {ENOMEM, "the job needs {} bytes at once, and the device can hold {}", bytes,
            arena.capacity};
}

} // namespace het::core
