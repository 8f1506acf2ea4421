// SPDX-License-Identifier: MIT
// Decides who may use a device now. Classes have strict priority. Within a class, the earliest
// deadline goes first, and the rest take turns by weighted fair queuing.
#pragma once

#include "policy/power_cap.hpp"

#include <optional>
#include <span>
#include <vector>

namespace het::core::policy {

struct SharingRules {
    /// About how much work lower classes may have on a device that a higher one could want.
    Seconds latency{150e-6};
    /// A turn, between two programs of equal weight.
    Seconds quantum{20e-3};
    /// A program that has been underserved for this long may run for a twentieth of this time.
    Seconds patience{100e-3};
    /// Busy-polls while a lower class is on an exclusive device that a higher one could want. This
    /// uses a whole core, and saves the wake-up latency.
    bool poll = false;
};

/// What a program reports about its work on one device. Parts of the device run from 0 to 1.
struct Demand {
    Terms terms;
    bool present = false; ///< it has used the device
    bool active = false;  ///< it has finished some work there since the last decision
    double wanted = 0;    ///< the part that its running and waiting work could fill
    double running = 0;   ///< the part that it is known to fill now
    Seconds backlog{};
    /// If it can't cut its launches: the time of the one that waits, which would run whole.
    Seconds grain{};
    Clock::time_point due = Clock::time_point::max();
};

struct Grant {
    double room = 1; ///< the part of the device that it may fill; 0: it is held
    Seconds slice{}; ///< the longest that it should launch at once; 0: any length
    /// If not 0, a lower class is on the device, and new work should wait this long for it to
    /// leave.
    Seconds handover{};
    /// Whether the program must notify the daemon when it gets or runs out of work.
    bool watched = true;
    Outlook outlook;
};

/// One program's demand, grant and accounts on one device.
struct Claim {
    /// A smaller part of a device is a rounding error.
    static constexpr double epsilon = 1e-6;

    [[nodiscard]] bool underserved() const { return grant.room + epsilon < wants; }

    Demand demand;
    Grant grant;
    Seconds served{}; ///< in all, on the whole device; only a sample while it isn't watched
    Seconds held{};   ///< in all, while it had work

    // The arbiter's own state.
    std::optional<Class> last_class;
    double virtual_time = 0; ///< seconds of the whole device, over its weight
    double wants = 0;        ///< as `wanted`, but it outlasts a short pause
    double takes = 0;        ///< the part that it is being charged for
    double usage = 0;        ///< the moving average of `takes`
    bool paused = false;
    bool was_held = false;
    Clock::time_point began_wanting;
    Clock::time_point seen_wanting;
    Clock::time_point seen_active;
    Clock::time_point underserved_since;
    Clock::time_point boosted_until;
};

/// Schedules the programs on one device.
class Arbiter {
public:
    /// The period of the duty cycle. It must not divide an energy counter's update interval, or the
    /// counter would always sample the same phase.
    static constexpr Seconds pacing_period{23e-3};

    struct Conditions {
        Duties duties;      ///< that the power budget allows
        double foreign = 0; ///< as in Outlook
        /// The device runs one program at a time, and preempting a launch costs more than waiting
        /// for a short one.
        bool exclusive = false;
    };

    /// Charges for the time since the last call and sets every grant. Returns when to call it again
    /// even if no demand has changed.
    Clock::time_point decide(std::span<Claim *const> claims, const SharingRules &rules,
                             const Conditions &conditions, Clock::time_point now);

private:
    /// The sums over one class.
    struct Totals {
        unsigned present = 0, wanting = 0;
        double weight = 0; ///< of the programs that have work
        double usage = 0;
        Seconds backlog{};
        unsigned recent = 0;
        double lead = 0; ///< how far a holder's virtual time may get ahead
    };

    void charge(Claim &claim, Seconds elapsed, Seconds grace);
    void sum_by_class(std::span<Claim *const> claims, const SharingRules &rules);
    void rank(std::span<Claim *const> claims, const SharingRules &rules);
    void allocate();
    [[nodiscard]] Seconds grain_of_leaving() const;
    void hand_over(const SharingRules &rules);
    void prevent_starvation(const SharingRules &rules);
    void advise(Claim &claim, const SharingRules &rules, const Conditions &conditions) const;
    void wake_after(Seconds after);
    void pace(std::span<Claim *const> claims, const Duties &duties, Seconds elapsed);
    [[nodiscard]] bool paused(Class priority) const { return pacing_.at(rank_of(priority)).paused; }

    /// One class under a power budget.
    struct Pacing {
        bool off_phase = false;
        bool paused = false; ///< it is the off phase, or it has a debt
        /// The time for which launches have run on into pauses. It is taken from the on phases.
        Seconds debt{};
    };

    struct Rank {
        Class priority;
        Clock::time_point due;
        double virtual_time;
        Claim *claim;
    };

    Clock::time_point now_, next_, next_boost_;
    std::optional<Clock::time_point> turn_ended_; ///< while its program's launches still run
    std::array<double, 3> floors_{};              ///< by class: the least virtual time; only rises
    std::array<Totals, 3> totals_;
    std::array<Pacing, 3> pacing_;
    std::vector<Rank> order_;
};

} // namespace het::core::policy
