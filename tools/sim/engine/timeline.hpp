// SPDX-License-Identifier: MIT
#pragma once

#include "engine/flows.hpp"
#include "engine/run.hpp"

#include <queue>
#include <unordered_map>

namespace het::sim {

/// The simulated clock, what is to happen, and what has.
struct Timeline {
    struct Timer {
        enum Kind : std::uint8_t { release, dispatched, set_up, copied, governor };

        Seconds at;
        std::uint64_t serial; ///< breaks ties
        Kind kind;
        Id subject;

        bool operator>(const Timer &other) const {
            return std::pair(at, serial) > std::pair(other.at, other.serial);
        }
    };

    explicit Timeline(const Platform &platform) : flows(platform) {}

    void set(Seconds at, Timer::Kind kind, Id subject) {
        timers.push({at, serial++, kind, subject});
    }

    Id begin(Span span) {
        span.start = now;
        span.cause = cause;
        span.slowed_by = span.own;
        run.spans.push_back(span);
        return static_cast<Id>(run.spans.size() - 1);
    }

    void end(Id span) {
        run.makespan = run.spans[span].end = now;
        cause = span;
    }

    Seconds now{};
    Id cause = none; ///< the span that has just ended
    Flows flows;
    std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers;
    std::uint64_t serial = 0;
    Run run;
};

/// What limits a mover that has `path` to itself, where it isn't the mover's `own` bandwidth.
inline Limit limit_of(const model::Path &path, Limit own, Limit::Kind by_latency) {
    if (path.narrowest) {
        return {Limit::fabric, static_cast<Id>(*path.narrowest)};
    }
    return path.latency_bound ? Limit{by_latency, own.index} : own;
}

} // namespace het::sim
