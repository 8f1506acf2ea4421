// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <map>

namespace het::schedd {

/// Lowers the cores' highest frequencies, and later restores them.
class Frequencies {
public:
    /// `root` is where /sys is. The original limits are saved in `backup`, so that the next daemon
    /// can restore them if this one is killed.
    Frequencies(const std::filesystem::path &root, std::filesystem::path backup);
    Frequencies(const Frequencies &) = delete;
    Frequencies &operator=(const Frequencies &) = delete;
    ~Frequencies() { set(0); }

    /// At 1, each limit is half way down to its cores' lowest frequency. At 0 it is as it was.
    void set(double pressure);

private:
    bool note_limits();

    std::filesystem::path policies_;
    std::filesystem::path backup_;
    std::map<std::string, double> found_; ///< in kHz, by the policy's name
    double pressure_ = 0;
};

} // namespace het::schedd
