// SPDX-License-Identifier: MIT
#pragma once

#include "source/compiler.hpp"
#include "unit/source/errors.hpp"

#include <unistd.h>

#include <fstream>

namespace het::core::source {

/// Has a folder that is removed afterwards.
class WithFolder : public testing::Test {
protected:
    WithFolder() { create_directories(folder); }
    ~WithFolder() override { remove_all(folder); }

    [[nodiscard]] std::vector<std::filesystem::path> files() const {
        std::vector<std::filesystem::path> found;
        for (const auto &entry : std::filesystem::recursive_directory_iterator(folder)) {
            if (entry.is_regular_file()) {
                found.push_back(entry);
            }
        }
        return found;
    }

    const std::filesystem::path folder =
        std::filesystem::path(testing::TempDir()) / fmt::format("het-source-{}", getpid());
};

inline SourceKernel read(const std::string &text, const std::string &options = "",
                         const Limits &limits = {}) {
    return {Compiler(HET_PLUGINS, "", limits), {text, "k", options}};
}

} // namespace het::core::source
