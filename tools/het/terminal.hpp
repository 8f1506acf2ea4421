// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"

#include <termios.h>

#include <chrono>
#include <optional>
#include <string_view>

namespace het::cli {

/// Shows frames of ASCII text: each in place of the last on a terminal, else one after another.
class Terminal {
public:
    /// Takes over the screen if `live` is set and standard input and output are a terminal's.
    explicit Terminal(bool live);
    Terminal(const Terminal &) = delete;
    Terminal &operator=(const Terminal &) = delete;
    ~Terminal();

    /// Returns false if it can't be written.
    [[nodiscard]] bool show(std::string_view frame) const;
    /// Returns false if the user quits meanwhile, with `q` or a signal.
    [[nodiscard]] bool pause(std::chrono::duration<double> time) const;

private:
    std::optional<termios> before_; ///< if it has the screen
    core::Descriptor signals_;
};

} // namespace het::cli
