// SPDX-License-Identifier: MIT
#pragma once

#include "het_device.h"

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace het::devd {

/// Runs commands on a few threads: those of one queue in order, and a close after all that its
/// context sent before. Destroying it waits for those that have started and drops the others.
class Dispatcher {
public:
    /// A command is still counted for a moment after its reply, hence more than a driver may send.
    static constexpr std::size_t capacity = std::size_t{2} * HET_MAX_IN_FLIGHT;

    Dispatcher();

    /// Queues `run`, which must not throw, in the place of `command`. False if full.
    bool post(const het_command &command, std::function<void()> run);

private:
    struct Entry {
        het_command command;
        std::function<void()> run;
        bool started = false;
    };

    std::list<Entry>::iterator next();
    void work(const std::stop_token &stop);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::list<Entry> entries_; ///< unfinished, oldest first
    std::vector<std::jthread> workers_;
};

} // namespace het::devd
