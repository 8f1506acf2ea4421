// SPDX-License-Identifier: MIT
#pragma once

#include "checked.hpp"

#include <cstddef>
#include <span>

namespace het::devd {

/// Zeroed memory that stays at one address, and that another process can be given.
class Pages {
public:
    explicit Pages(std::size_t size);
    /// Maps all of a file that share() made.
    explicit Pages(const Descriptor &file);
    Pages(const Pages &) = delete;
    Pages &operator=(const Pages &) = delete;
    /// Frees what share() made, even if the other process still maps it.
    ~Pages();

    [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

    /// Moves them to a new file whose size is sealed. Nothing may touch them meanwhile.
    Descriptor share(bool all_zero);

private:
    std::span<std::byte> bytes_;
    bool owns_file_ = false;
};

} // namespace het::devd
