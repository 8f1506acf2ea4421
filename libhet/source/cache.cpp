// SPDX-License-Identifier: MIT
// An entry is a file with the digest of its name and value, and then the value. Entries are spread
// over 16 subfolders that each have their part of the capacity, so that a store lists only one.
#include "source/cache.hpp"

#include "base/error.hpp"
#include "base/save.hpp"

#include <het/het.h>

#include <sys/resource.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

namespace het::core::source {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_length = 32;
constexpr std::uint64_t subfolders = 16;
constexpr std::uint64_t disk_block = 4096;

std::string contents_of(const fs::path &path) {
    std::ostringstream stream;
    stream << std::ifstream(path, std::ios::binary).rdbuf();
    return std::move(stream).str();
}

/// This also removes, in their turn, the unfinished files of processes that were killed.
void shrink_to(const fs::path &folder, std::uint64_t capacity) {
    struct File {
        fs::file_time_type used;
        std::uint64_t bytes;
        fs::path path;
    };
    std::vector<File> files;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
        std::error_code gone;
        const File file{entry.last_write_time(gone), entry.file_size(gone), entry.path()};
        if (!gone) {
            files.push_back(file);
        }
    }
    std::ranges::sort(files, std::greater(), &File::used);
    std::uint64_t total = 0;
    for (const File &file : files) {
        total += std::max(file.bytes, disk_block);
        if (total > capacity) {
            fs::remove(file.path);
        }
    }
}

} // namespace

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string state_of(const fs::path &path) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
        return "folder";
    }
    return fs::file_size(path, error) <= HET_MAX_SOURCE_BYTES ? digest(contents_of(path))
                                                              : "absent";
}

fs::path Cache::path_of(std::string_view key) const {
    const std::string name = digest(key);
    return folder_ / name.substr(0, 1) / name;
}

std::optional<std::string> Cache::load(std::string_view key) const {
    if (folder_.empty()) {
        return std::nullopt;
    }
    const fs::path path = path_of(key);
    const std::string file = contents_of(path);
    std::string value = file.substr(std::min(digest_length, file.size()));
    if (!file.starts_with(digest(path.filename().string() + value))) {
        return std::nullopt;
    }
    std::error_code read_only;
    fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
    return value;
}

void Cache::store(std::string_view key, std::string_view value) const {
    rlimit file_size{};
    getrlimit(RLIMIT_FSIZE, &file_size); // a longer write would end the process with SIGXFSZ
    if (folder_.empty() ||
        digest_length + value.size() > std::min(file_size.rlim_cur, capacity_ / subfolders)) {
        return;
    }
    const fs::path path = path_of(key);
    try {
        fs::create_directories(path.parent_path());
        save_text(path, digest(path.filename().string().append(value)).append(value));
        shrink_to(path.parent_path(), capacity_ / subfolders);
    } catch (const std::runtime_error &) { // NOLINT(bugprone-empty-catch)
        // The next process compiles it again.
    }
}

} // namespace het::core::source
