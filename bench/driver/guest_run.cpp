// SPDX-License-Identifier: MIT
#include "guest_run.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>

#include <unistd.h>

namespace bench {
namespace {

namespace fs = std::filesystem;

/// Empty if the process or the field isn't there.
std::string status_field(const std::string &pid, const std::string &field) {
    std::ifstream status("/proc/" + pid + "/status");
    for (std::string word; status >> word;) {
        if (word == field && status >> word) {
            return word;
        }
    }
    return {};
}

} // namespace

GuestFigures run_guest(const std::string &options, const std::string &command,
                       const std::function<double(const std::string &)> &rival) {
    const fs::path folder =
        fs::canonical("/proc/self/exe").parent_path().parent_path() / "bench-guest";
    fs::remove_all(folder);
    fs::create_directory(folder);
    // Through the environment, a path is never read by the shell.
    setenv("HET_BENCH_FOLDER", folder.c_str(), 1);
    const std::string line = fmt::format(
        R"(cd "$HET_BENCH_FOLDER" && exec ../../tools/vm/run --no-schedd {} {})", options, command);
    // NOLINTNEXTLINE(bugprone-command-processor): all of the command is ours
    std::unique_ptr<std::FILE, int (*)(std::FILE *)> guest(popen(line.c_str(), "re"), pclose);

    GuestFigures figures;
    unsigned turns = 0;
    for (std::array<char, 256> text{};
         guest && std::fgets(text.data(), text.size(), guest.get());) {
        std::string name;
        std::string value;
        std::istringstream(text.data()) >> name >> value;
        if (name == "turn") {
            figures["host " + value].push_back(rival(value));
            std::ofstream(folder / fmt::format("turn.{}", turns++)).flush();
        } else {
            figures[name].push_back(std::stod(value));
        }
    }
    if (!guest || pclose(guest.release()) != 0) {
        throw std::runtime_error("the guest's benchmarks failed");
    }
    fs::remove_all(folder);
    return figures;
}

double devd_private_bytes() {
    for (const fs::path &process : fs::directory_iterator("/proc")) {
        const std::string pid = process.filename();
        if (status_field(pid, "Name:") == "het-devd" &&
            status_field(status_field(pid, "PPid:"), "PPid:") == std::to_string(getpid())) {
            return 1024 * std::stod(status_field(pid, "RssAnon:"));
        }
    }
    throw std::runtime_error("the guest's het-devd isn't running");
}

} // namespace bench
