// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/source/unit.hpp"

#include <filesystem>
#include <optional>

namespace het::core::cuda {

/// One cubin's file. Processes may share it, and whatever is wrong with it only makes it a miss.
class CacheEntry {
public:
    /// `key` is all that the cubin depends on. With an empty `folder` nothing is kept.
    CacheEntry(const std::filesystem::path &folder, std::string_view key);

    [[nodiscard]] std::optional<Cubin> load() const;
    void store(const Cubin &cubin) const;

private:
    std::filesystem::path path_;
};

} // namespace het::core::cuda
