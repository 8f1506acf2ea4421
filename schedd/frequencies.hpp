// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <filesystem>
#include <map>

namespace het::schedd {

/// Lowers the cores' highest frequencies, and later restores them.
///
/// Reading a limit gives the lowest that anyone has asked for, the kernel's thermal control
/// included, and writing that back would make it last. So cores that have a limit already are left
/// alone until it is lifted.
class Frequencies {
public:
    /// `root` is where /sys is. The highest frequencies are saved in `backup`, so that the next
    /// daemon can restore them if this one is killed.
    Frequencies(const std::filesystem::path &root, std::filesystem::path backup);
    Frequencies(const Frequencies &) = delete;
    Frequencies &operator=(const Frequencies &) = delete;
    ~Frequencies() { set(0); }

    /// At 1, each limit is half way down to its cores' lowest frequency. At 0 it is as it was.
    void set(double pressure);

private:
    void take_unlimited();
    void write_limit(const std::string &name, double highest) const;

    std::filesystem::path policies_;
    std::filesystem::path backup_;
    std::map<std::string, double> found_; ///< in kHz, by the policy's name
    double pressure_ = 0;
    bool warned_ = false;
    std::chrono::steady_clock::time_point next_look_; ///< at the cores that are left alone
};

} // namespace het::schedd
