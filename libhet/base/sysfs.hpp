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

/// Expands a file that holds a list of CPUs or nodes, such as "0-3,8".
inline std::vector<unsigned> read_list(const std::filesystem::path &file) {
    constexpr unsigned most_cpus = 8192;
    std::vector<unsigned> list;
    std::ifstream stream(file);
    stream.imbue(std::locale::classic());
    for (unsigned first = 0; stream >> first; stream.ignore()) {
        unsigned last = first;
        if (stream.peek() == '-') {
            stream.ignore() >> last;
        }
        for (; first <= last && first < most_cpus; ++first) {
            list.push_back(first);
        }
    }
    return list;
}

/// Empty if the folder can't be read.
inline std::vector<std::filesystem::path> entries_of(const std::filesystem::path &folder) {
    std::error_code ignored;
    return {std::filesystem::directory_iterator(folder, ignored), {}};
}

} // namespace het::core
