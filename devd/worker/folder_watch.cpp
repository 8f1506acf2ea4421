// SPDX-License-Identifier: MIT
#include "worker/folder_watch.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <condition_variable>
#include <csignal>

namespace het::devd::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds period{100};
/// Each entry counts for at least this, which bounds how many there are to look at.
constexpr std::uint64_t least_bytes = 64U << 10U;

std::uint64_t room_of(const struct stat &file) {
    return std::max<std::uint64_t>(file.st_blocks * S_BLKSIZE, least_bytes);
}

/// A folder that can't be read could hide any amount, and counts as full.
bool exceeds(const fs::path &folder, pid_t pid, std::uint64_t most_bytes) {
    std::uint64_t bytes = 0;
    struct stat file{};
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error), end;
         !error && entry != end && bytes <= most_bytes; entry.increment(error)) {
        bytes += lstat(entry->path().c_str(), &file) == 0 ? room_of(file) : 0;
    }
    if (error && error != std::errc::no_such_file_or_directory) {
        return true;
    }
    for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", pid), error), end;
         !error && entry != end && bytes <= most_bytes; entry.increment(error)) {
        std::error_code closed;
        if (stat(entry->path().c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
            file.st_nlink == 0 &&
            fs::read_symlink(*entry, closed).native().starts_with(folder.native())) {
            bytes += room_of(file);
        }
    }
    return bytes > most_bytes;
}

} // namespace

FolderWatch::FolderWatch(fs::path folder, pid_t pid, std::uint64_t most_bytes)
    : thread_([this, folder = std::move(folder), pid, most_bytes](const std::stop_token &stop) {
          std::mutex mutex;
          std::condition_variable_any stopping;
          std::unique_lock lock(mutex);
          while (!stopping.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
              if (exceeds(folder, pid, most_bytes)) {
                  killed_ = true;
                  kill(-pid, SIGKILL);
                  return;
              }
          }
      }) {}

} // namespace het::devd::worker
