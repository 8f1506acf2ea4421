// SPDX-License-Identifier: MIT
#pragma once

#include "graph/users.hpp"
#include "memory/storage.hpp"
#include "policy/access_stats.hpp"

namespace het::core {

/// The runtime's lock protects all but the shape and the host's copy. Destroying a buffer takes it.
struct Buffer : std::enable_shared_from_this<Buffer> {
    Buffer(const Shape &shape, void *wrapped, bool pinned)
        : storage(shape, wrapped, pinned), validity(shape, wrapped == nullptr),
          users(shape.rows, shape.cols) {}
    ~Buffer() { storage.leave_devices(); }

    [[nodiscard]] const Shape &shape() const { return storage.shape(); }

    /// How much of the buffer so many elements are.
    [[nodiscard]] double fraction(std::uint64_t elements) const {
        return static_cast<double>(elements) / static_cast<double>(shape().whole().area());
    }

    Storage storage;
    Validity validity;
    UserMap users;
    policy::AccessStats stats;

    /// Evictions that are writing to the host's copy. No job orders them, so writers wait for them.
    std::vector<std::pair<Rect, std::shared_ptr<CommandStatus>>> spills;

    std::size_t operands = 0;           ///< of unfinished jobs
    std::shared_ptr<Buffer> self;       ///< while there are any
    std::atomic<bool> unwrapped{false}; ///< the program has taken its memory back
};

} // namespace het::core
