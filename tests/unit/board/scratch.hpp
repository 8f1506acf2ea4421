// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace het::test {

/// A fixture with a folder of its own.
class Scratch : public testing::Test {
protected:
    Scratch() {
        auto name = testing::TempDir() + "het-XXXXXX";
        EXPECT_NE(mkdtemp(name.data()), nullptr);
        dir = name;
    }
    ~Scratch() override { std::filesystem::remove_all(dir); }

    std::string put(const std::string &name, std::string_view content) const {
        std::ofstream(dir / name, std::ios::binary) << content;
        return dir / name;
    }

    std::string get(const std::string &name) const {
        return (std::ostringstream() << std::ifstream(dir / name, std::ios::binary).rdbuf()).str();
    }

    std::filesystem::path dir;
};

/// Matches a function that throws an Error with `text` in its message.
inline auto fails_with(const std::string &text) {
    return testing::ThrowsMessage<core::Error>(testing::HasSubstr(text));
}

} // namespace het::test
