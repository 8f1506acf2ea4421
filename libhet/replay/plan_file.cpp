// SPDX-License-Identifier: MIT
#include "replay/plan_file.hpp"

#include <charconv>
#include <fstream>

namespace het::core {
namespace {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blank = " \t\r";
    text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
    return text.substr(0, text.find_last_not_of(blank) + 1);
}

} // namespace

policy::Schedule read_plan(const Recording &recording, const std::string &path,
                           const std::function<std::size_t(std::string_view)> &processor_named) {
    const auto &nodes = recording.nodes();
    std::ifstream file(path);
    if (!file) {
        throw Error(errno, "can't read {}: {}", path, std::generic_category().message(errno));
    }
    policy::Schedule plan;
    std::vector<bool> seen(nodes.size());
    const auto add = [&](std::string_view line) {
        std::size_t job = 0;
        const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), job);
        if (error != std::errc() || job >= nodes.size() || seen[job]) {
            throw Error(EINVAL, "a line starts with a job's number, below {} and not given before",
                        nodes.size());
        }
        for (const Recording::Input &input : nodes[job].inputs) {
            if (!seen[input.from]) {
                throw Error(EINVAL, "job {} comes before job {}, which it must follow", job,
                            input.from);
            }
        }
        seen[job] = true;
        plan.entries.push_back({job, processor_named(trimmed({end, line.data() + line.size()}))});
    };
    std::array<char, 2048> buffer{};
    for (std::size_t number = 1; file.getline(buffer.data(), buffer.size()); ++number) {
        constexpr std::string_view mark = "\xef\xbb\xbf";
        std::string_view line = buffer.data();
        line = trimmed(line.substr(line.starts_with(mark) ? mark.size() : 0));
        try {
            if (!line.empty() && line.front() != '#') {
                add(line);
            }
        } catch (const Error &error) {
            throw Error(EINVAL, "{}:{}: {}", path, number, error.what());
        }
    }
    if (plan.entries.size() != nodes.size()) {
        throw Error(EINVAL, "{} places {} jobs, but the graph has {}", path, plan.entries.size(),
                    nodes.size());
    }
    return plan;
}

} // namespace het::core
