// SPDX-License-Identifier: MIT
#pragma once

#include <csignal>
#include <string>
#include <vector>

namespace het::cli {

struct Ending {
    int status = 0; ///< as a shell gives it
    int signal = 0; ///< that killed it, if one did
};

/// Runs programs in the foreground. While it lives, a signal that asks this process to end is held
/// back, so that there is time to clean up.
class Foreground {
public:
    Foreground();
    Foreground(const Foreground &) = delete;
    Foreground &operator=(const Foreground &) = delete;
    ~Foreground();

    /// Those signals go to the program meanwhile. Throws an Error if it can't be started.
    [[nodiscard]] Ending run(std::vector<std::string> command) const;

private:
    sigset_t held_{}, before_{};
};

} // namespace het::cli
