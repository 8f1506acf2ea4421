// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <vector>

namespace het::core {

/// The first word or number of a file, or nothing if it has none or can't be read.
template <class T> std::optional<T> read_value(const std::filesystem::path &file) {
    std::ifstream stream(file);
    stream.imbue(std::locale::classic());
    T value{};
    return stream >> value ? std::optional(value) : std::nullopt;
}

/// Empty if the folder can't be read.
inline std::vector<std::filesystem::path> entries_of(const std::filesystem::path &folder) {
    std::error_code ignored;
    return {std::filesystem::directory_iterator(folder, ignored), {}};
}

} // namespace het::core
