// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

#include <atomic>

namespace het::core::cpu {

/// Shares one program's slices between as many cores as their work is worth.
class Pieces {
public:
    /// `sampled` says whether it is the first, the middle or the last piece.
    using Body = std::function<void(const Slice &piece, unsigned member, bool sampled)>;

    static bool is_one_group(const Slice &slice) {
        return slice.size(0) <= slice.group[0] && slice.size(1) <= slice.group[1] &&
               slice.size(2) <= slice.group[2];
    }

    /// How many members run() will have.
    unsigned claim(const Slice &slice, Team &team) const;
    void run(const Slice &slice, Team &team, unsigned width, const Body &body);

private:
    /// From the latest run. The first takes all the cores that it can use.
    std::atomic<double> seconds_per_item_{1};
};

} // namespace het::core::cpu
