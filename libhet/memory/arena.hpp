// SPDX-License-Identifier: MIT
#pragma once

#include "base/context_lock.hpp"
#include "hal/engine.hpp"
#include "memory/validity.hpp"

#include <deque>
#include <functional>
#include <mutex>

namespace het::core {

class Block;
class Mirror;

/// A discrete device's memory. Its books are kept for the time when all commands given so far will
/// have run, and the context's lock protects them.
class Arena {
public:
    /// A block that has been evicted, but that commands still use.
    struct Leaving {
        std::shared_ptr<CommandStatus> gone;
        std::uint64_t bytes;
    };

    MemoryId id = host_memory;
    DiscreteDevice *device = nullptr;
    BackendId backend = 0;
    ContextLock *lock = nullptr;

    std::function<void()> on_free; ///< called without that lock when memory has been freed
    std::uint64_t limit = 0;       ///< the device's memory, or the program's cap on it
    std::uint64_t capacity = 0;    ///< less than the limit while others have some of the memory
    std::uint64_t planned = 0;     ///< the bytes of `blocks`
    std::vector<Block *> blocks;
    std::deque<Leaving> leaving; ///< oldest first
    std::uint64_t spills = 0;    ///< evictions so far that wrote to the host

    void enter(Block &block);
    void leave(Block &block);

    /// What must have gone before all that is planned fits.
    [[nodiscard]] std::vector<std::shared_ptr<CommandStatus>> obstacles();

    /// Others have the memory beyond `bytes`. That is believed for a while, and then tried again.
    void shrink_to(std::uint64_t bytes);
    /// After a failed allocate(), to what that has found.
    void shrink() { shrink_to(found_room_); }
    /// Goes back to the limit if that is due, or with `now` at once. Returns whether it did.
    bool regrow(bool now = false);

    /// Quick enough to be called under the context's lock. The memory is freed later, or reused for
    /// the same `owner`, so that no buffer ever shows another's data.
    void discard(std::unique_ptr<Memory> memory, std::uint64_t owner);

    /// These two are called without that lock. With `zeros`, the memory is all zero. `in_place` is
    /// the mirror of a block that is all of its buffer, whose host's copy may serve; or null.
    std::unique_ptr<Memory> allocate(const Shape &shape, std::uint64_t owner, bool zeros,
                                     const Mirror *in_place);
    void sweep();

private:
    struct Spare {
        std::unique_ptr<Memory> memory;
        std::uint64_t owner;
    };

    void free_spares();

    Clock::time_point regrow_at_;
    std::atomic<std::uint64_t> found_room_{0};
    std::mutex device_mutex_; ///< held while memory is freed or allocated, so the one comes first
    std::uint64_t allocated_ = 0; ///< bytes, under that mutex
    Mutex spares_mutex_;
    std::vector<Spare> spares_;
};

} // namespace het::core
