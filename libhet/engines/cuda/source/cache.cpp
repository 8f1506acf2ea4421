// SPDX-License-Identifier: MIT
// A file is the digest of its name and contents, then the entry's symbol, a newline, the PTX, a
// zero byte and the image.
#include "engines/cuda/source/cache.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <fstream>
#include <sstream>

namespace het::core::cuda {
namespace {

constexpr std::size_t digest_length = 32;
/// Part of each name, so that libraries that lay files out differently can share a folder.
constexpr int layout_version = 2;

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

} // namespace

CacheEntry::CacheEntry(const std::filesystem::path &folder, std::string_view key) {
    if (!folder.empty()) {
        path_ = folder / "cuda" / digest(fmt::format("{}\n{}", layout_version, key));
    }
}

std::optional<Cubin> CacheEntry::load() const {
    std::ostringstream stream;
    stream << std::ifstream(path_, std::ios::binary).rdbuf();
    const std::string file = std::move(stream).str();
    const std::string contents = file.substr(std::min(digest_length, file.size()));
    if (!file.starts_with(digest(path_.filename().string() + contents))) {
        return std::nullopt;
    }
    const auto newline = contents.find('\n');
    const auto zero = contents.find('\0');
    return Cubin{contents.substr(0, newline), contents.substr(zero + 1),
                 contents.substr(newline + 1, zero - newline - 1)};
}

void CacheEntry::store(const Cubin &cubin) const {
    if (path_.empty()) {
        return;
    }
    std::error_code error;
    std::filesystem::create_directories(path_.parent_path(), error);
    const std::string contents = cubin.symbol + '\n' + cubin.ptx + '\0' + cubin.image;
    const std::string draft = fmt::format("{}.{}", path_.string(), gettid());
    std::ofstream file(draft, std::ios::binary);
    file << digest(path_.filename().string() + contents) << contents;
    file.close();
    if (file) {
        std::filesystem::rename(draft, path_, error);
    }
    if (!file || error) {
        std::filesystem::remove(draft, error);
    }
}

} // namespace het::core::cuda
