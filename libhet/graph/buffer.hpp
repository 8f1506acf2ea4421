// SPDX-License-Identifier: MIT
#pragma once

#include "base/region_map.hpp"
#include "memory/storage.hpp"
#include "memory/validity.hpp"
#include "policy/habits.hpp"

namespace het::core {

struct Job;

/// The jobs that a new user of some elements may have to follow.
struct Users {
    std::shared_ptr<Job> writer;
    std::vector<std::shared_ptr<Job>> readers; ///< since the writer

    friend bool operator==(const Users &, const Users &) = default;
};

/// The runtime's lock protects all but the shape and the host's copy.
struct Buffer {
    Buffer(const Shape &shape, void *wrapped, bool pinned)
        : storage(shape, wrapped, pinned), validity(shape, wrapped == nullptr),
          users(shape.rows, shape.cols) {}

    [[nodiscard]] const Shape &shape() const { return storage.shape(); }

    /// How much of the buffer so many elements are.
    [[nodiscard]] double fraction(std::uint64_t elements) const {
        return static_cast<double>(elements) / static_cast<double>(shape().whole().area());
    }

    Storage storage;
    Validity validity;
    RegionMap<Users> users;
    policy::Habits habits;
};

} // namespace het::core
