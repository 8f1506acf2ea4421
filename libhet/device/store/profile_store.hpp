// SPDX-License-Identifier: MIT
#pragma once

#include "device/store/profile_file.hpp"

#include <atomic>
#include <functional>

namespace het::core {

/// Uses the store so that no trouble with it costs more than a warning. A damaged file is set aside
/// for a new one; any other trouble is told once. Any thread may call it.
class ProfileStore {
public:
    using Warn = std::function<void(std::string)>;

    ProfileStore(std::filesystem::path file, Warn warn)
        : file_(std::move(file)), warn_(std::move(warn)) {}

    /// Also finds out whether saving will work, while the program can still be told.
    ProfileData load();
    void save(const ProfileData &news);

private:
    bool attempt(const std::function<void()> &use, std::string_view consequence);
    void set_aside(std::string_view cause);

    std::filesystem::path file_;
    Warn warn_;
    std::atomic<bool> warned_{false};
};

} // namespace het::core
