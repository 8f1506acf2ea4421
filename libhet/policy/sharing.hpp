// SPDX-License-Identifier: MIT
// Who may use a device now. Classes go in strict order; within one, deadlines go first, and the
// rest take turns by the device time that each has had for its weight.
#pragma once

#include "policy/terms.hpp"

#include <optional>
#include <span>
#include <vector>

namespace het::core::policy {

struct SharingRules {
    /// About how much work lower classes may have on a device that a higher one could want.
    Seconds latency{150e-6};
    /// A turn, between two programs of equal weight.
    Seconds quantum{20e-3};
    /// Whoever has gone short for this long is let in for a twentieth of it.
    Seconds patience{100e-3};
    /// While a lower class is on an exclusive device that a higher one could want, decide without
    /// pause: it takes a core, and saves the time of being woken.
    bool poll = false;
};

/// What a program says of its work on one device. Parts of the device run from 0 to 1.
struct Demand {
    Terms terms;
    bool present = false; ///< it has used the device
    bool active = false;  ///< it has finished some work there since the last decision
    double wanted = 0;    ///< the part that its running and waiting work could fill
    double running = 0;   ///< the part that it is known to fill now
    Seconds backlog{};
    Clock::time_point due = Clock::time_point::max();
};

struct Grant {
    double room = 1; ///< the part of the device that it may fill; 0: it is held
    Seconds slice{}; ///< the longest that it should launch at once; 0: any length
    /// Unless 0, a lower class is on the device, and new work should give it this long to leave.
    Seconds handover{};
    /// Whether the decision depends on its getting or running out of work, so that it should say.
    bool watched = true;
    Outlook outlook;
};

/// One program's standing on one device.
struct Claim {
    /// Less than this of a device is only rounding.
    static constexpr double crumb = 1e-6;

    [[nodiscard]] bool goes_short() const { return grant.room + crumb < wants; }

    Demand demand;
    Grant grant;
    Seconds served{}; ///< in all, on the whole device; only a sample while it isn't watched
    Seconds held{};   ///< in all, while it had work

    // The arbiter's memory.
    std::optional<Class> filed_under;
    double service = 0; ///< seconds of the whole device, over its weight
    double wants = 0;   ///< as `wanted`, but it outlasts a short pause
    double takes = 0;   ///< the part that it is being charged for
    double usage = 0;   ///< that, on average lately
    bool paused = false;
    bool was_held = false;
    Clock::time_point began_wanting;
    Clock::time_point seen_wanting;
    Clock::time_point seen_active;
    Clock::time_point short_since;
    Clock::time_point rescued_until;
};

/// Of one device.
class Arbiter {
public:
    /// Work is paced by holding it for the rest of each such period. It is no divisor of an energy
    /// counter's step, which would then always sample the same part of it.
    static constexpr Seconds pacing_period{23e-3};

    struct Conditions {
        double duty = 1;    ///< the part of the time for which the power budget allows work
        double foreign = 0; ///< as in Outlook
        /// It runs one program at a time, and taking it from a running launch costs more than
        /// waiting for a short one.
        bool exclusive = false;
    };

    /// Charges for the time since the last call and sets every grant. Returns when to call it again
    /// even if no demand has changed.
    Clock::time_point decide(std::span<Claim *const> claims, const SharingRules &rules,
                             const Conditions &conditions, Clock::time_point now);

private:
    /// Of one class.
    struct Totals {
        unsigned present = 0, wanting = 0;
        double weight = 0; ///< of those that want
        double usage = 0;
        Seconds backlog{};
        unsigned recent = 0;
        double lead = 0; ///< how far a holder's service may get ahead
    };

    void charge(Claim &claim, Seconds elapsed);
    void sum_up(std::span<Claim *const> claims, const SharingRules &rules);
    void rank(std::span<Claim *const> claims, const SharingRules &rules);
    void share_out(bool rests);
    void hand_over(const SharingRules &rules);
    void rescue(const SharingRules &rules, bool rests);
    void advise(Claim &claim, const SharingRules &rules, const Conditions &conditions) const;
    void call_again(Seconds after);
    [[nodiscard]] bool resting(double duty);

    struct Rank {
        Class priority;
        Clock::time_point due;
        double service;
        Claim *claim;
    };

    Clock::time_point now_, next_, next_rescue_;
    std::optional<Clock::time_point> turn_ended_; ///< while its program's launches still run
    std::array<double, 3> floors_{}; ///< by class: the least service of those with work; only rises
    std::array<Totals, 3> totals_;
    std::vector<Rank> order_;
};

} // namespace het::core::policy
