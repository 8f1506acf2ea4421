// SPDX-License-Identifier: MIT
#pragma once

#include "het_counters.h"
#include "pacer.hpp"

#include <functional>
#include <thread>

namespace het::shim {

/// The thread that notices when a process's work on one GPU has ended, and reports its totals to
/// het-schedd and to the USDT probe.
class Reporter {
public:
    /// `name` serves until the daemon has given the GPU one.
    Reporter(Pacer &pacer, core::board::Name name, std::function<std::uint64_t()> memory_bytes);

    /// Starts the thread at the first call. Returns whether it runs.
    bool start();
    void wake();
    /// Has it report once more and end. It waits only briefly, in case the driver holds the thread.
    void stop();

private:
    enum State : std::uint8_t { unstarted, running, stopping, stopped };

    void work();
    void show_totals();

    Pacer &pacer_;
    core::board::Name name_;
    std::function<std::uint64_t()> memory_bytes_;
    core::Futex state_{unstarted};
    core::Futex wakes_{0};
    Pacer::Totals shown_;
    het_tally tally_{};
};

} // namespace het::shim
