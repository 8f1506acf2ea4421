// SPDX-License-Identifier: MIT
// The processes of the sharing benchmarks. Each lies beside this program, and ends with its object.
#pragma once

#include <fmt/core.h>
#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <vector>

namespace bench::sharing {

/// Seconds on the monotonic clock, which all processes share.
double now();
void rest(double seconds);

class Process {
public:
    /// It looks for het-schedd in `runtime_dir`.
    Process(const std::string &name, std::vector<std::string> arguments,
            const std::filesystem::path &runtime_dir);
    Process(const Process &) = delete;
    Process &operator=(const Process &) = delete;
    ~Process();

    void signal(int number) const;

    /// One line of its input.
    template <class... Args> void tell(fmt::format_string<Args...> format, Args &&...args) {
        send(fmt::format(format, std::forward<Args>(args)...) + '\n');
    }
    /// To the oldest. Throws if the process has failed.
    std::vector<double> answer();

    template <class... Args>
    std::vector<double> ask(fmt::format_string<Args...> format, Args &&...args) {
        tell(format, std::forward<Args>(args)...);
        return answer();
    }

private:
    void send(const std::string &line) const;

    std::string name_;
    pid_t pid_ = 0;
    int socket_ = -1; ///< its standard input and output
};

/// A het-schedd of the benchmark's own, in a folder that it removes.
class Daemon {
public:
    Daemon();
    Daemon(const Daemon &) = delete;
    Daemon &operator=(const Daemon &) = delete;
    ~Daemon();

    [[nodiscard]] const std::filesystem::path &dir() const { return dir_; }
    void configure(const std::string &toml) const;
    [[nodiscard]] bool has_probes() const;

private:
    std::filesystem::path dir_;
    std::unique_ptr<Process> process_;
};

} // namespace bench::sharing
