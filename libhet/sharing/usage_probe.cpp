// SPDX-License-Identifier: MIT
#include "sharing/usage_probe.hpp"

#include "base/units.hpp"
#include "het_counters.h"

#include <atomic>

#define _SDT_HAS_SEMAPHORES 1 // NOLINT(*-reserved-*)
#include <sys/sdt.h>

[[gnu::section(".probes")]] unsigned short het_batch_semaphore = 0;

namespace het::core {

void begin_tally(het_tally &tally) {
    // Starting from the time keeps it apart from those of an earlier process with the same pid.
    static std::atomic<std::uint64_t> next(Clock::now().time_since_epoch().count());
    tally = {.size = sizeof tally, .serial = next++};
}

void show_to_probe(const het_tally &tally) {
    DTRACE_PROBE1(het, batch, &tally);
    asm volatile("" : : "r"(&tally) : "memory"); // the probe reads it
}

} // namespace het::core
