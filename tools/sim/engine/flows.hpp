// SPDX-License-Identifier: MIT
#pragma once

#include "workload.hpp"

namespace het::sim {

/// All that is under way, and how fast each goes. What crosses a fabric that is asked for more than
/// it has slows down, and so asks less of the other fabrics on its way. Speeds are the fixed point
/// of that, at which no flow can gain but at the cost of a slower one.
class Flows {
public:
    struct Flow {
        Id span = none;
        Id owner = none;
        const model::Path *path = nullptr;
        double want = 0; ///< bytes a second, at full speed
        double speed = 1;
        Seconds due{};
        Id slowed_by = none; ///< the latest fabric that did
    };

    explicit Flows(const Platform &platform);

    /// It moves `bytes` in `time`, if nothing slows it.
    void add(Seconds now, Id span, Id owner, const model::Path &path, double bytes, Seconds time);
    /// What is left of it takes `factor` times as long.
    void stretch(Seconds now, Id span, double factor);

    /// When the next one ends; infinite if there is none.
    Seconds next(Seconds now);
    /// Takes out the one that next() found.
    Flow take();

    [[nodiscard]] const std::vector<Flow> &active() const { return flows_; }

private:
    struct Share {
        double demand = 0;
        unsigned users = 0;
        double left = 0;   ///< while speeds are being found: bandwidth not given out yet,
        unsigned open = 0; ///< and the flows that are still to get theirs
    };

    [[nodiscard]] bool crowded(std::size_t fabric) const;
    void count(const Flow &flow, int sign);
    void settle(Seconds now);
    void give(Flow &flow, double bytes_per_s, Seconds now);

    const Platform &platform_;
    std::vector<Flow> flows_;
    std::vector<Share> shares_; ///< by fabric
    std::vector<Flow *> open_;
    std::size_t soonest_ = 0;
    bool unsettled_ = false;
};

} // namespace het::sim
