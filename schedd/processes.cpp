// SPDX-License-Identifier: MIT
#include "processes.hpp"

#include "base/sysfs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <sstream>

namespace het::schedd {
namespace {

struct ProcessStat {
    pid_t parent = 0;
    ProcessTime time;
};

/// The name is in parentheses, and may itself have any character.
std::optional<ProcessStat> read_stat(std::string_view process) {
    const std::string text = read_process_file(process, "stat");
    const auto open = text.find('(');
    const auto close = text.rfind(')');
    if (open == std::string::npos || close == std::string::npos) {
        return std::nullopt;
    }
    std::istringstream rest(text.substr(close + 1));
    char state = 0;
    std::array<double, 14> numbers{}; // 4 to 17 of proc(5): ppid, ..., utime, stime, cutime, cstime
    rest >> state;
    for (double &field : numbers) {
        rest >> field;
    }
    const double ticks = numbers[10] + numbers[11] + numbers[12] + numbers[13];
    return ProcessStat{static_cast<pid_t>(numbers[0]),
                       {text.substr(open + 1, close - open - 1),
                        core::Seconds(ticks / static_cast<double>(sysconf(_SC_CLK_TCK)))}};
}

} // namespace

std::map<pid_t, ProcessTime> read_process_times(const std::set<pid_t> &listed) {
    std::map<pid_t, ProcessTime> times;
    if (listed.empty()) {
        return times;
    }
    // Not every kernel lists a process's children, so this reads every process's parent.
    std::map<pid_t, ProcessStat> all;
    for (const auto &folder : core::entries_of("/proc")) {
        const std::string name = folder.filename();
        if (auto stat = std::isdigit(name[0]) != 0 ? read_stat(name) : std::nullopt) {
            all.emplace(std::stoi(name), std::move(*stat));
        }
    }
    for (const auto &[pid, stat] : all) {
        auto owner = all.find(pid);
        // The limit ends a cycle, which a pid that was used again during the scan could make.
        for (int depth = 0; owner != all.end() && !listed.contains(owner->first) && depth < 256;
             ++depth) {
            owner = all.find(owner->second.parent);
        }
        if (owner != all.end() && listed.contains(owner->first)) {
            ProcessTime &time = times[owner->first];
            time.name = owner->second.time.name;
            time.cpu += stat.time.cpu;
        }
    }
    return times;
}

std::string read_process_file(std::string_view process, std::string_view file) {
    return (
               std::ostringstream()
               << std::ifstream(fmt::format("/proc/{}/{}", process, file)).rdbuf())
        .str();
}

std::string name_of_process(pid_t pid) {
    const std::string line = read_process_file(std::to_string(pid), "comm");
    return line.substr(0, line.find('\n'));
}

} // namespace het::schedd
