// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <filesystem>

namespace het::cli {

/// Makes programs that are started from now on look for libraries in `folder` first. `remedy` is
/// what the user can do if its name doesn't allow that.
inline void prepend_library_path(const std::filesystem::path &folder, std::string_view remedy) {
    if (folder.native().find_first_of(":;$") != std::string::npos) {
        throw core::Error(EINVAL, "LD_LIBRARY_PATH can't name {}; {} without ':', ';' or '$'",
                          folder.native(), remedy);
    }
    const char *const path = std::getenv("LD_LIBRARY_PATH");
    const std::string rest = path != nullptr && *path != '\0' ? std::string(":") + path : "";
    setenv("LD_LIBRARY_PATH", (folder.native() + rest).c_str(), 1);
}

} // namespace het::cli
