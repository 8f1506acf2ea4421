// SPDX-License-Identifier: MIT
#include "policy/sharing.hpp"

#include <cmath>
#include <tuple>
#include <utility>

namespace het::core::policy {
namespace {

constexpr auto no_time = Clock::time_point::max();

/// Anticipatory scheduling: a program that waits for each job keeps its turn for a grace period,
/// because its next job is about to arrive. The longer the launch that would take its place, the
/// more it is worth waiting.
constexpr Seconds least_grace{100e-6};
constexpr Seconds most_grace{5e-3};
constexpr double grace_in_grain = 0.15;
/// A debt is forgiven beyond what the on phases of this time repay.
constexpr Seconds longest_repayment{10};
/// A program counts as a competitor for this long after its last work.
constexpr Seconds recently{1};
/// A deadline puts a program first only until it has had this much more than its share.
constexpr Seconds deadline_credit{0.1};
constexpr Seconds usage_memory{0.5};
constexpr Seconds at_once{1e-9};
constexpr Seconds longest_spin{1e-3};
constexpr Seconds shortest_turn{500e-6};
/// A program whose turn has come waits at most this much longer for a launch that can't be cut.
constexpr Seconds longest_handover{0.08};

/// Two slices are in flight at a time, and a higher class's request takes time to arrive.
constexpr double slices_in_latency = 2.5;
constexpr double slices_in_quantum = 10;
constexpr double boosts_in_patience = 20;
constexpr Seconds paced_slice{1e-3};

Clock::duration ticks(Seconds time) { return std::chrono::ceil<Clock::duration>(time); }

Seconds grace_among(std::span<Claim *const> claims) {
    Seconds grace = least_grace;
    for (const Claim *claim : claims) {
        if (claim->demand.wanted > 0 && claim->grant.room == 0) {
            grace = std::max(grace, claim->demand.grain * grace_in_grain);
        }
    }
    return std::min(grace, most_grace);
}

} // namespace

void Arbiter::wake_after(Seconds after) { next_ = std::min(next_, now_ + ticks(after)); }

void Arbiter::charge(Claim &claim, Seconds elapsed, Seconds grace) {
    const Demand &demand = claim.demand;
    if (claim.last_class != demand.terms.priority) {
        claim.last_class = demand.terms.priority;
        claim.virtual_time = floors_.at(rank_of(demand.terms.priority));
        claim.underserved_since = now_;
    }
    // Leases lapse while the daemon is stopped, so that time is nobody's turn.
    claim.virtual_time += claim.takes * std::min(elapsed, recently).count() / demand.terms.weight;
    claim.served += elapsed * claim.takes;
    claim.usage += (claim.takes - claim.usage) * -std::expm1(-elapsed / usage_memory);
    claim.was_held = claim.wants > 0 && claim.grant.room == 0;
    claim.held += claim.was_held ? elapsed : Seconds{};
    if (!claim.underserved()) {
        claim.underserved_since = now_;
    }
    if (demand.wanted > 0 || demand.active) {
        claim.seen_active = now_;
    }
    if (demand.wanted > 0) {
        claim.began_wanting = claim.wants == 0 ? now_ : claim.began_wanting;
        claim.wants = demand.wanted;
        claim.paused = false;
    } else if (claim.wants > 0) {
        claim.seen_wanting = std::exchange(claim.paused, true) ? claim.seen_wanting : now_;
        const Seconds left = grace - (now_ - claim.seen_wanting);
        if (left > Seconds{} && claim.grant.room > 0 && claim.grant.watched) {
            wake_after(left);
        } else {
            claim.wants = 0;
        }
    }
}

void Arbiter::sum_by_class(std::span<Claim *const> claims, const SharingRules &rules) {
    totals_ = {};
    std::array<std::optional<double>, 3> least;
    for (const Claim *claim : claims) {
        const auto rank = rank_of(claim->demand.terms.priority);
        Totals &totals = totals_.at(rank);
        totals.present += claim->demand.present ? 1 : 0;
        totals.recent += now_ - claim->seen_active < recently ? 1 : 0;
        totals.usage += claim->usage;
        if (claim->wants > 0) {
            ++totals.wanting;
            totals.weight += claim->demand.terms.weight;
            totals.backlog += claim->demand.backlog;
            least.at(rank) =
                std::min(least.at(rank).value_or(claim->virtual_time), claim->virtual_time);
        }
    }
    for (std::size_t rank = 0; rank < totals_.size(); ++rank) {
        Totals &totals = totals_.at(rank);
        const double weight = totals.wanting != 0 ? totals.weight / totals.wanting : Terms{}.weight;
        totals.lead = rules.quantum.count() / (2 * weight);
        floors_.at(rank) = std::max(floors_.at(rank), least.at(rank).value_or(0));
    }
}

void Arbiter::rank(std::span<Claim *const> claims, const SharingRules &rules) {
    order_.clear();
    for (Claim *claim : claims) {
        const Terms &terms = claim->demand.terms;
        const double floor = floors_.at(rank_of(terms.priority));
        const double lead = totals_.at(rank_of(terms.priority)).lead;
        // An idle program earns only enough credit to go ahead of the current holder.
        if (claim->wants == 0) {
            claim->virtual_time =
                std::max(claim->virtual_time, floor - (rules.quantum.count() / terms.weight));
        }
        const bool holds = claim->wants > 0 && claim->takes > 0 && !claim->underserved() &&
                           now_ >= claim->boosted_until + ticks(shortest_turn);
        const double virtual_time = claim->virtual_time - (holds ? lead : 0);
        const bool in_credit = (virtual_time - floor) * terms.weight < deadline_credit.count();
        order_.push_back(
            {terms.priority, in_credit ? claim->demand.due : no_time, virtual_time, claim});
    }
    std::ranges::sort(order_, {}, [](const Rank &each) {
        return std::tuple(each.priority, each.due, each.virtual_time, each.claim);
    });
}

void Arbiter::pace(std::span<Claim *const> claims, const Duties &duties, Seconds elapsed) {
    const Seconds phase = now_.time_since_epoch() % ticks(pacing_period);
    for (const Class priority : {Class::interactive, Class::batch}) {
        Pacing &pacing = pacing_.at(rank_of(priority));
        const double duty = duties.of(priority);
        if (duty >= 1) {
            pacing = {};
            continue;
        }
        // Only launches that can't be cut make a debt. The controller allows for the rest.
        const bool overran = pacing.paused && std::ranges::any_of(claims, [&](const Claim *claim) {
                                 return claim->demand.terms.priority == priority &&
                                        claim->takes > 0 && claim->demand.grain > Seconds{};
                             });
        pacing.debt += overran ? elapsed : Seconds{};
        pacing.debt -= pacing.paused && !pacing.off_phase ? elapsed : Seconds{};
        pacing.debt = std::clamp(pacing.debt, Seconds{}, longest_repayment * duty);
        pacing.off_phase = phase >= pacing_period * duty;
        pacing.paused = pacing.off_phase || pacing.debt > Seconds{};
        if (totals_.at(rank_of(priority)).recent != 0) {
            wake_after((pacing.off_phase ? pacing_period : pacing_period * duty) - phase);
            if (pacing.paused && !pacing.off_phase) {
                wake_after(std::max(pacing.debt, shortest_turn));
            }
        }
    }
}

/// Fills the device in rank order. An idle program gets the room that it would get if it had work.
void Arbiter::allocate() {
    double left = 1;
    const Rank *holder = nullptr; // the last that got all that it wants
    for (const Rank &each : order_) {
        Claim &claim = *each.claim;
        claim.grant.room = left < Claim::epsilon || paused(each.priority) ? 0 : left;
        claim.grant.handover = {};
        left -= std::min(claim.wants, claim.grant.room);
        if (claim.wants == 0) {
            continue;
        }
        if (!claim.underserved()) {
            holder = &each;
        } else if (holder != nullptr && holder->priority == each.priority) {
            const Claim &other = *holder->claim;
            // Where the two have just changed places this is early, which does no harm.
            const double lead = totals_.at(rank_of(each.priority)).lead;
            const Seconds turn((each.virtual_time + lead - other.virtual_time) *
                               other.demand.terms.weight / other.wants);
            wake_after(std::clamp(turn, shortest_turn, deadline_credit / 10));
            holder = nullptr;
        }
    }
}

Seconds Arbiter::grain_of_leaving() const {
    Seconds grain{};
    for (const Rank &each : order_) {
        if (each.claim->demand.running > 0 && each.claim->grant.room == 0) {
            grain = std::max(grain, each.claim->demand.grain);
        }
    }
    return std::min(grain, longest_handover);
}

/// Delays the next program while the previous one's launches still run, but no longer than those
/// should take.
void Arbiter::hand_over(const SharingRules &rules) {
    std::array<bool, 3> leaving{}; // by class
    std::optional<Class> lowest_running;
    std::optional<Class> lowest_granted;

    for (const Rank &each : order_) {
        const Claim &claim = *each.claim;
        if (claim.demand.running > 0) {
            lowest_running = each.priority;
            leaving.at(rank_of(each.priority)) |= claim.grant.room == 0;
        }
        lowest_granted = claim.wants > 0 && claim.grant.room > 0 ? each.priority : lowest_granted;
    }
    turn_ended_ =
        leaving != decltype(leaving){} ? std::optional(turn_ended_.value_or(now_)) : std::nullopt;
    const Seconds turn_left = (rules.quantum * 4 / slices_in_quantum) + grain_of_leaving() -
                              (now_ - turn_ended_.value_or(now_));
    const Seconds limit = 2 * rules.latency;
    for (const Rank &each : order_) {
        Claim &claim = *each.claim;
        if (claim.wants == 0) {
            const bool occupied = std::max(lowest_running, lowest_granted) > each.priority;
            claim.grant.handover = occupied ? limit : Seconds{};
            if (rules.poll && occupied && claim.demand.present) {
                wake_after(at_once);
            }
        } else if (claim.grant.room == 0) {
            continue;
        } else if (claim.was_held && leaving.at(rank_of(each.priority)) && turn_left > Seconds{}) {
            claim.grant.room = 0;
            wake_after(turn_left);
        } else if (const Seconds left = limit - (now_ - claim.began_wanting);
                   lowest_running > each.priority && left > Seconds{}) {
            claim.grant.handover = limit;
            // Spin, because sleeping and waking would add to the wait.
            wake_after(left < longest_spin ? at_once : left);
        }
    }
}

/// Lets the program that has been underserved for longest run beside the current holders.
void Arbiter::prevent_starvation(const SharingRules &rules) {
    // A launch that can't be cut runs on past the boost, so its program waits longer for one.
    const auto due_of = [&](const Claim &claim) {
        return claim.underserved_since + ticks(std::clamp(claim.demand.grain * boosts_in_patience,
                                                          rules.patience, 10 * rules.patience));
    };
    Claim *longest = nullptr;
    for (const Rank &each : order_) {
        Claim &claim = *each.claim;
        if (paused(each.priority)) {
            continue;
        }
        if (now_ < claim.boosted_until) {
            claim.grant.room = 1;
            wake_after(claim.boosted_until - now_);
        } else if (claim.underserved() &&
                   (longest == nullptr || due_of(claim) < due_of(*longest))) {
            longest = &claim;
        }
    }
    if (longest == nullptr) {
        return;
    }
    const auto due = std::max(due_of(*longest), next_boost_);
    if (now_ < due) {
        wake_after(due - now_);
        return;
    }
    longest->grant.room = 1;
    longest->boosted_until = now_ + ticks(rules.patience / boosts_in_patience);
    next_boost_ = now_ + ticks(rules.patience);
    wake_after(longest->boosted_until - now_);
}

void Arbiter::advise(Claim &claim, const SharingRules &rules, const Conditions &conditions) const {
    const Demand &demand = claim.demand;
    const auto rank = rank_of(demand.terms.priority);
    const Totals &own = totals_.at(rank);
    Totals higher;
    for (const Totals &each : std::span(totals_).first(rank)) {
        higher.present += each.present;
        higher.backlog += each.backlog;
        higher.usage += each.usage;
    }
    const unsigned recent = now_ - claim.seen_active < recently ? 1 : 0;
    const double duty = conditions.duties.of(demand.terms.priority);
    const bool paced = duty < 1;
    Grant &grant = claim.grant;

    grant.slice = Seconds::max();
    for (const auto &[applies, slice] :
         {std::pair{higher.present != 0, rules.latency / slices_in_latency},
          std::pair{own.recent > recent, rules.quantum / slices_in_quantum},
          std::pair{paced, paced_slice}}) {
        grant.slice = applies ? std::min(grant.slice, slice) : grant.slice;
    }
    grant.slice = grant.slice == Seconds::max() ? Seconds{} : grant.slice;

    // An idle program must report new work, or two that start together would go unnoticed.
    grant.watched =
        paced || recent == 0 || totals_[0].recent + totals_[1].recent + totals_[2].recent > 1;

    const bool wants = claim.wants > 0;
    constexpr double least_left = 0.05;
    const double left = std::max(duty - higher.usage, least_left);
    grant.outlook = {.ahead = higher.backlog,
                     .beside =
                         std::max(own.backlog - (wants ? demand.backlog : Seconds{}), Seconds{}),
                     .rivalry = (own.weight / demand.terms.weight) - (wants ? 1 : 0),
                     .stretch = (1 / left) - 1,
                     .foreign = conditions.foreign};
}

Clock::time_point Arbiter::decide(std::span<Claim *const> claims, const SharingRules &rules,
                                  const Conditions &conditions, Clock::time_point now) {
    const Seconds elapsed = now - std::exchange(now_, now);
    next_ = no_time;
    const Seconds grace = grace_among(claims);
    for (Claim *claim : claims) {
        charge(*claim, elapsed, grace);
    }
    sum_by_class(claims, rules);
    rank(claims, rules);
    pace(claims, conditions.duties, elapsed);
    allocate();
    if (conditions.exclusive) {
        hand_over(rules);
    }
    prevent_starvation(rules);

    // Work that runs past a turn is charged too. Programs that overlap split the charge.
    double sum = 0;
    for (Claim *claim : claims) {
        claim->takes = std::max(std::min(claim->wants, claim->grant.room), claim->demand.running);
        sum += claim->takes;
    }
    for (Claim *claim : claims) {
        claim->takes /= std::max(sum, 1.0);
        advise(*claim, rules, conditions);
    }
    return next_;
}

} // namespace het::core::policy
