// SPDX-License-Identifier: MIT
#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <thread>

namespace het::devd::worker {

/// Kills a worker's process group once its files take too much room: those in its folder, and those
/// that it has open but that have no name. It looks ten times a second.
class FolderWatch {
public:
    FolderWatch(std::filesystem::path folder, pid_t pid, std::uint64_t most_bytes);

    [[nodiscard]] bool has_killed() const { return killed_; }

private:
    std::atomic<bool> killed_ = false;
    std::jthread thread_;
};

} // namespace het::devd::worker
