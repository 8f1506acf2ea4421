// SPDX-License-Identifier: MIT
#include "observe/trace/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace het::core::trace {
namespace {

using Commands = std::vector<const Log::Command *>;

void draw(Layout &layout, const Log::Command *command, Nanoseconds begin, Nanoseconds end) {
    const auto track = static_cast<std::uint32_t>(layout.tracks.size() - 1);
    if (!layout.slices.empty() && layout.slices.back().track == track) {
        begin = std::max(begin, layout.slices.back().end + 3 * rounding);
    }
    layout.slices.push_back({command, begin, std::max(end, begin + 6 * rounding), track});
}

void draw_queue(Layout &layout, Commands &commands) {
    std::ranges::sort(commands, {},
                      [](const auto *one) { return std::tuple(one->end, one->begin, one->job); });
    for (const auto *command : commands) {
        draw(layout, command, command->begin, command->end);
    }
}

void draw_thread(Layout &layout, Commands &commands) {
    std::ranges::sort(commands, {},
                      [](const auto *one) { return std::tuple(one->begin, -one->end, one->job); });
    Commands open;
    Nanoseconds now{};
    const auto advance = [&](Nanoseconds until) {
        while (!open.empty() && now < until) {
            const auto *top = open.back();
            const Nanoseconds end = std::min(top->end, until);
            if (end > now) {
                draw(layout, top, now, end);
                now = end;
            }
            if (top->end <= now) {
                open.pop_back();
            }
        }
        now = until;
    };
    for (const auto *command : commands) {
        advance(command->begin);
        if (command->end > command->begin) {
            open.push_back(command);
        } else {
            draw(layout, command, now, now);
        }
    }
    advance(Nanoseconds::max());
}

} // namespace

Layout lay_out(const Log &log) {
    // Queues are listed as data flows through them.
    using Queue = std::tuple<std::string_view, bool, std::string_view>;
    std::map<int, Commands> threads;
    std::map<Queue, Commands> queues;
    for (const auto &command : log.commands) {
        const std::string_view queue = log.texts[command.queue];
        (queue.empty() ? threads[command.thread]
                       : queues[{log.texts[command.device], queue != "upload", queue}])
            .push_back(&command);
    }
    Layout layout;
    layout.slices.reserve(log.commands.size());
    for (auto &[thread, commands] : threads) {
        layout.tracks.push_back(
            fmt::format("{} thread {}", log.texts[commands.front()->device], thread));
        draw_thread(layout, commands);
    }
    for (auto &[queue, commands] : queues) {
        layout.tracks.push_back(fmt::format("{} {}", std::get<0>(queue), std::get<2>(queue)));
        draw_queue(layout, commands);
    }
    return layout;
}

} // namespace het::core::trace
