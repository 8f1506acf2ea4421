// SPDX-License-Identifier: MIT
#pragma once

#include "wait_context.hpp"

#include <list>
#include <thread>

namespace het::devd {

/// The time between the reports of a command that waits, or is inside one long kernel.
inline constexpr std::chrono::milliseconds heartbeat_period{50};

/// Reports for commands whose own threads are inside a built-in, so that the driver doesn't take
/// them for hung. Any thread may call it.
class Heartbeat {
public:
    /// Calls `beat` now and then until the result is destroyed, and never after that. It gives up
    /// after so long that the device must have hung.
    [[nodiscard]] std::shared_ptr<void> start(std::function<void()> beat);

private:
    struct Entry {
        std::function<void()> beat;
        core::Clock::time_point since;
    };

    void work(const std::stop_token &stop);

    std::mutex mutex_; ///< protects the next two, and is held during each beat
    std::list<Entry> entries_;
    bool asleep_ = false;
    std::condition_variable_any changed_;
    std::jthread thread_{[this](const std::stop_token &stop) { work(stop); }};
};

} // namespace het::devd
