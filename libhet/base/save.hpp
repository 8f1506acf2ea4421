// SPDX-License-Identifier: MIT
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

namespace het::core {

/// Replaces the file only once `write` has put all of it. Throws an Error if it can't.
void save_file(const std::filesystem::path &path, const std::function<void(std::FILE *)> &write);
void save_text(const std::filesystem::path &path, std::string_view text);

} // namespace het::core
