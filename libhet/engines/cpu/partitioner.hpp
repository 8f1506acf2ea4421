// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

#include <atomic>

namespace het::core::cpu {

/// Cuts one program's slices into chunks, and runs them on as many cores as their measured time
/// justifies.
class Partitioner {
public:
    static bool is_one_group(const Slice &slice) {
        return slice.size(0) <= slice.group[0] && slice.size(1) <= slice.group[1] &&
               slice.size(2) <= slice.group[2];
    }

    /// Each thread of the team gets its own state from `make_state(thread)`, a unique_ptr, and
    /// calls `run(chunk, sampled)` on it. `sampled` is true for the first, the middle and the last
    /// chunk. Returns the states; that of a thread that got no work is null.
    template <class MakeState>
    auto run(const Slice &slice, Team &team, const MakeState &make_state) {
        const double seconds_per_item = seconds_per_item_.load(std::memory_order_relaxed);
        std::vector<decltype(make_state(0))> states(
            team.claim(Seconds(static_cast<double>(slice.items()) * seconds_per_item)));
        for_each(slice, team, states.size(),
                 [&](const Slice &chunk, unsigned thread, bool sampled) {
                     if (!states[thread]) {
                         states[thread] = make_state(thread);
                     }
                     states[thread]->run(chunk, sampled);
                 });
        return states;
    }

private:
    using Body = std::function<void(const Slice &chunk, unsigned thread, bool sampled)>;
    void for_each(const Slice &slice, Team &team, unsigned width, const Body &body);

    /// Measured in the latest run. The initial value makes the first run use all cores.
    std::atomic<double> seconds_per_item_{1};
};

} // namespace het::core::cpu
