// SPDX-License-Identifier: MIT
#pragma once

#include "engines/engine.hpp"
#include "memory/validity.hpp"

#include <atomic>
#include <mutex>

namespace het::core {

/// A discrete device's memory, and how much of it buffers have been promised.
struct Arena {
    MemoryId id = host_memory;
    DiscreteDevice *device = nullptr;
    std::atomic<std::uint64_t> reserved{0};
};

/// A buffer's copy on one device. The first command that needs it allocates it.
class Mirror {
public:
    /// `pin` is the host's copy, if that should be locked in RAM.
    Mirror(Arena &arena, const Shape &shape, std::span<std::byte> pin);
    ~Mirror();

    /// Any thread may call it. If it throws, the next call tries again.
    Memory &memory();
    [[nodiscard]] bool allocated() const { return allocated_.load(std::memory_order_acquire); }
    /// Only once allocated.
    [[nodiscard]] bool pinned() const { return pin_ != nullptr; }
    void unpin() { pin_.reset(); }

private:
    Arena &arena_;
    Shape shape_;
    std::span<std::byte> to_pin_;
    std::mutex mutex_; ///< protects the next two until allocated_ is set
    std::unique_ptr<Memory> memory_;
    std::shared_ptr<void> pin_;
    std::atomic<bool> allocated_{false};
};

/// A buffer's bytes: one copy in the host's memory, and one on each device that has used it.
class Storage {
public:
    /// With null `wrapped`, it allocates the host's copy, all zero.
    Storage(const Shape &shape, void *wrapped, bool pinned);

    [[nodiscard]] const Shape &shape() const { return host_.shape(); }
    [[nodiscard]] Memory &host() { return host_; }
    [[nodiscard]] bool wraps() const { return owned_ == nullptr; }
    [[nodiscard]] bool pinned() const { return pinned_; }

    [[nodiscard]] bool has_mirror(MemoryId id) const {
        return id < mirrors_.size() && mirrors_[id];
    }
    Mirror &mirror(Arena &arena);
    /// For a buffer whose elements no command will copy again.
    void unpin();

private:
    std::shared_ptr<void> owned_;
    Memory host_;
    bool pinned_;
    std::vector<std::unique_ptr<Mirror>> mirrors_; ///< by MemoryId
};

} // namespace het::core
