// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace het::core::source {

/// 32 hexadecimal digits.
std::string digest(std::string_view bytes);

/// What a compiler would find at `path`: a digest of a file's contents, or a word for anything
/// else.
std::string state_of(const std::filesystem::path &path);

/// Compiled code in a folder that processes share. Whatever is wrong with the folder or with a file
/// only makes a miss. Once it is full, the entries that have been unused for longest are deleted.
class Cache {
public:
    static constexpr std::uint64_t default_capacity = 256U << 20U;

    /// With an empty `folder`, nothing is kept.
    explicit Cache(std::filesystem::path folder, std::uint64_t capacity = default_capacity)
        : folder_(std::move(folder)), capacity_(capacity) {}

    /// The one that all compilers share, in het's cache folder, which may be empty.
    static Cache in(const std::filesystem::path &cache_dir) {
        return Cache(cache_dir.empty() ? cache_dir
                                       : std::filesystem::absolute(cache_dir) / "kernels");
    }

    /// `key` is all that the value depends on.
    [[nodiscard]] std::optional<std::string> load(std::string_view key) const;
    void store(std::string_view key, std::string_view value) const;

private:
    [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;

    std::filesystem::path folder_;
    std::uint64_t capacity_;
};

} // namespace het::core::source
