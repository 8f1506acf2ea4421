// SPDX-License-Identifier: MIT
// What happened in one simulated run.
#pragma once

#include "workload.hpp"

namespace het::sim {

/// What holds something up.
struct Limit {
    enum Kind : std::uint8_t {
        compute, ///< the first four are of the device at `index`
        device_bandwidth,
        device_latency,
        dispatch,
        fabric,
        link_bandwidth,
        link_latency,
        heat,    ///< of a zone
        release, ///< the workload's own periods and offsets
    };

    Kind kind = compute;
    Id index = 0;

    friend auto operator<=>(const Limit &, const Limit &) = default;
};

/// A job or a slice on a device, or a copy on a link.
struct Span {
    Seconds start{}, end{};
    Seconds lead{};  ///< of that, dispatch or a link's latency
    Seconds alone{}; ///< what follows the lead, had nothing slowed it
    double size = 0; ///< the part of its job, or a copy's bytes
    Id job = none;   ///< that it is, or is for
    Id cause = none; ///< the span whose end let it start
    Id where = 0;    ///< the device or the link
    Limit own, slowed_by;
    std::uint8_t state = 0;
    bool copy = false;
};

struct Run {
    struct Heat {
        double peak = 0; ///< °C
        Seconds throttled{};
    };

    Seconds makespan{};
    Joules joules;                     ///< of the whole machine
    std::deque<Span> spans;            ///< by start
    std::vector<Seconds> finishes;     ///< by job
    std::vector<Joules> device_joules; ///< with idle power, and copies to and from its own memory
    std::vector<double> fabric_bytes;
    std::vector<double> peak_bytes; ///< by memory
    std::vector<Heat> heat;         ///< by zone
    std::size_t missed = 0;         ///< deadlines
    std::size_t events = 0;         ///< that were simulated
};

inline bool is_late(const Job &job, Seconds finish) {
    constexpr double for_rounding = 1 + 1e-12;
    return finish > job.due * for_rounding;
}

} // namespace het::sim
