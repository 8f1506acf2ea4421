// SPDX-License-Identifier: MIT
#include "tenant.hpp"

#include <cmath>

namespace het::schedd {

double moving_average(double mean, double value, Seconds elapsed) {
    constexpr Seconds time_constant{0.7};
    mean += (value - mean) * -std::expm1(-elapsed / time_constant);
    return value == 0 && mean < 1e-3 ? 0 : mean;
}

void Tenant::read_demand(unsigned units, Clock::time_point now) {
    power.history.extend(now, claim.takes);
    sampled_ = sampled_ || !claim.grant.watched;
    policy::Demand &sum = claim.demand = {.terms = members.front().client->terms()};
    for (Attachment &member : members) {
        const policy::Demand &own = member.demand =
            member.client->demand(member.slot, units, member.fresh);
        sum.present = sum.present || own.present;
        sum.active = sum.active || own.active;
        sum.wanted = std::max(sum.wanted, own.wanted);
        sum.running = std::max(sum.running, own.running);
        sum.backlog += own.backlog;
        sum.grain = std::max(sum.grain, own.grain);
        sum.due = std::min(sum.due, own.due);
    }
}

double Tenant::measure_part(Seconds elapsed) {
    Client::Progress fresh;
    for (const Attachment &member : members) {
        fresh += member.fresh;
    }
    // A client's reported times are bursty, but more accurate than samples of its demand.
    const Seconds served = claim.served - std::exchange(served_, claim.served);
    reported_ = std::exchange(sampled_, false) && fresh.launches != 0;
    return std::min((reported_ ? fresh.busy : served) / elapsed, 1.0);
}

void Tenant::account(double part, Seconds elapsed, Clock::time_point now) {
    if (reported_) {
        power.history.rewind(now - std::chrono::ceil<Clock::duration>(elapsed));
        power.history.extend(now, part);
    }
    // If no member has reported any time, those that have work are taken to be alike.
    const auto weight_of = [](const Attachment &member) {
        return member.fresh.busy.count() + (1e-6 * member.demand.wanted) + 1e-12;
    };
    double weights = 0;
    double shares = 0;
    for (const Attachment &member : members) {
        weights += weight_of(member);
    }
    for (Attachment &member : members) {
        member.share = moving_average(member.share, part * weight_of(member) / weights, elapsed);
        shares += member.share;
    }
    const Seconds held = claim.held - std::exchange(held_, claim.held);
    const core::Joules energy = power.energy - std::exchange(energy_, power.energy);
    for (Attachment &member : members) {
        // Power is measured late, so energy goes by the smoothed shares.
        member.energy +=
            energy * (shares > 0 ? member.share / shares : weight_of(member) / weights);
        member.held += members.size() == 1 || member.demand.wanted > 0 ? held : Seconds{};
        member.total += std::exchange(member.fresh, {});
    }
}

} // namespace het::schedd
