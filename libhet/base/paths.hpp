// SPDX-License-Identifier: MIT
// Where libhet finds its plug-ins and keeps its files.
#pragma once

#include <filesystem>
#include <string_view>

namespace het::core {

/// Empty if the user has no home.
std::filesystem::path state_dir();
std::filesystem::path cache_dir();

/// The user's file of energy models, or else the machine's. Empty if there is neither.
std::filesystem::path energy_file();

/// It also has the helper programs.
std::filesystem::path plugin_dir();

/// Loads a plug-in for good: vendors' libraries don't survive being unloaded. Throws ELIBACC.
void *plugin_symbol(std::string_view name, const char *symbol);

} // namespace het::core
