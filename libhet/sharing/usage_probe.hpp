// SPDX-License-Identifier: MIT
// The USDT probe het:batch, through which the work monitor counts a program's work.
#pragma once

struct het_tally;

/// The kernel raises it while the probe is attached.
extern "C" [[gnu::visibility("hidden")]] unsigned short het_batch_semaphore;

namespace het::core {

inline bool probe_attached() {
    return __atomic_load_n(&het_batch_semaphore, __ATOMIC_RELAXED) != 0;
}

/// Makes `tally` an empty one with a new serial number.
void begin_tally(het_tally &tally);
/// While the probe is attached, this costs a trap.
void show_to_probe(const het_tally &tally);

} // namespace het::core
