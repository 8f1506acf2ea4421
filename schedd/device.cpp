// SPDX-License-Identifier: MIT
#include "device.hpp"

#include "policy/cost.hpp"

#include <algorithm>

namespace het::schedd {
namespace {

using namespace std::chrono_literals;
using core::Watts;

/// While any client is underserved, the holders are pinged to check that they are alive, and the
/// waiters are pinged so that they consider another device.
constexpr auto holder_ping = 20ms;
constexpr auto waiter_ping = 100ms;

constexpr Seconds time_constant{0.7};
/// An energy counter that has given no reading for this long is taken to be gone.
constexpr Seconds counter_silence{10};

/// An exponential moving average that reaches exactly zero once the values stay at zero.
double moving_average(double mean, double value, Seconds elapsed) {
    mean += (value - mean) * -std::expm1(-elapsed / time_constant);
    return value == 0 && mean < 1e-3 ? 0 : mean;
}

board::ProgramState state_of(const Client &client, const policy::Claim &claim) {
    using enum board::ProgramState;
    if (client.unresponsive()) {
        return unresponsive;
    }
    if (claim.demand.wanted == 0 && !claim.demand.active) {
        return idle;
    }
    return claim.grant.room == 0 ? held : running;
}

} // namespace

board::ProgramUse use_of(const Client &client) {
    return {.name = board::to_name(client.credentials.name),
            .client = client.id,
            .pid = static_cast<std::uint32_t>(client.credentials.pid),
            .uid = client.credentials.uid,
            .priority = static_cast<std::uint16_t>(client.terms().priority),
            .weight = client.terms().weight};
}

Device::Device(const board::Identity &identity, uid_t user, unsigned cores)
    : added_by(user), identity_(identity), cores_(cores) {}

bool Device::is(const board::Identity &identity) const {
    return identity.uuid == identity_.uuid && identity.capacity == identity_.capacity;
}

unsigned Device::units() const {
    if (!is_cores()) {
        return 1;
    }
    return all_cores ? cores_
                     : static_cast<unsigned>(std::min<std::uint64_t>(identity_.units, cores_));
}

void Device::attach(Client &client, std::size_t index, const board::Identity &identity) {
    identity_.units = std::max(identity_.units, identity.units);
    identity_.kind = client.credentials.trusted() ? identity.kind : identity_.kind;
    // A client gets only one entry, or it could take several shares.
    if (std::ranges::count(attachments_, &client, &Attachment::client) == 0) {
        claims_.push_back(&attachments_.emplace_back(Attachment{&client, index}).claim);
    }
}

void Device::detach(const Client &client) {
    const auto found = std::ranges::find(attachments_, &client, &Attachment::client);
    if (found == attachments_.end()) {
        return;
    }
    found->client->demand(found->index, units(), found->fresh);
    total_.launches += found->fresh.launches;
    total_.busy += found->fresh.busy;
    std::erase(claims_, &found->claim);
    attachments_.erase(found);
}

Clock::time_point Device::decide(const policy::SharingRules &rules, Clock::time_point now) {
    for (Attachment &attachment : attachments_) {
        attachment.sampled = attachment.sampled || !attachment.claim.grant.watched;
        attachment.claim.demand =
            attachment.client->demand(attachment.index, units(), attachment.fresh);
        active_ = active_ || attachment.claim.demand.wanted > 0 || attachment.claim.demand.active;
    }
    auto next = arbiter_.decide(claims_, rules, {duty(), foreign_, !is_cores()}, now);
    const bool crowded = std::ranges::any_of(claims_, &policy::Claim::underserved);
    for (Attachment &attachment : attachments_) {
        attachment.client->grant(attachment.index, attachment.claim, units(), now);
        if (crowded && attachment.claim.demand.wanted > 0) {
            attachment.client->ping(attachment.claim.underserved() ? waiter_ping : holder_ping,
                                    now);
        }
    }
    return crowded ? std::min(next, now + holder_ping) : next;
}

void Device::account(Seconds elapsed) {
    double filled = 0;
    double most = 0;
    for (Attachment &attachment : attachments_) {
        // A client's reported times are bursty, but more accurate than samples of its demand.
        const Seconds served =
            attachment.claim.served - std::exchange(attachment.served, attachment.claim.served);
        const bool reported =
            std::exchange(attachment.sampled, false) && attachment.fresh.launches != 0;
        const double part = std::min((reported ? attachment.fresh.busy : served) / elapsed, 1.0);
        attachment.share = moving_average(attachment.share, part, elapsed);
        filled += part;
        most += std::max(part, attachment.claim.wants);
        for (Client::Progress *sum : {&attachment.total, &total_}) {
            sum->launches += attachment.fresh.launches;
            sum->busy += attachment.fresh.busy;
        }
        attachment.fresh = {};
    }
    filled = std::min(filled, 1.0);
    active_ = false;
    busy_ = moving_average(busy_, filled, elapsed);
    peak_ = std::max(std::min(most, 1.0), peak_ - (elapsed / 4s));

    unmeasured_for_ += elapsed;
    if (unmeasured_for_ < counter_silence) {
        return;
    }
    std::optional<policy::EnergyModel> model = configured;
    if (!model && profile) {
        model = profile->second.energy;
    }
    if (!model && kind() != HET_DEVICE_GPU) { // a GPU's default goes by its size, which isn't known
        model = policy::default_energy(kind(), units());
    }
    power_.reset();
    if (model) {
        const Watts range = model->states.back().power - model->idle;
        power_ = model->idle + (range * busy_);
        if (budget) {
            duty_controller_.observe((model->idle + (range * filled)) * elapsed, elapsed, *budget);
        }
    }
}

void Device::take_load(double foreign) {
    constexpr double noise = 0.1;
    foreign_ = foreign < noise ? 0 : std::min(foreign, 1.0);
}

void Device::take(const Readings::Window &window) {
    const double watts = window.energy.value / window.length.count();
    const bool known = power_ && unmeasured_for_ < counter_silence;
    power_ = Watts{known ? moving_average(power_->value, watts, window.length) : watts};
    unmeasured_for_ = {};
    if (budget) {
        duty_controller_.observe(window.energy, window.length, *budget);
    }
    if (window.utilisation) {
        take_load(*window.utilisation - peak_); // which lags behind the clients' work
    }
}

void Device::take_foreign_cores(double count) { take_load(count / cores_); }

bool Device::take(const Observed &observed, Clock::time_point now) {
    constexpr std::uint64_t least_sample_bytes = 16U << 20U;
    const Seconds elapsed = now - std::exchange(observed_at_, now);
    if (!observed_ || observed.busy < observed_->busy) {
        observed_ = observed;
        return false;
    }
    Observed &before = *observed_;
    Seconds own = observed.processes.empty() ? elapsed * peak_ : Seconds{};
    for (const auto &[pid, busy] : observed.processes) {
        const auto has_pid = [&pid = pid](const Attachment &attachment) {
            return attachment.client->credentials.pid == pid;
        };
        own +=
            std::ranges::any_of(attachments_, has_pid) ? busy - before.processes[pid] : Seconds{};
    }
    take_load((observed.busy - before.busy - own) / elapsed);
    before.busy = observed.busy;
    before.processes = observed.processes;

    bool changed = false;
    for (const auto direction : {policy::Direction::upload, policy::Direction::download}) {
        const Observed::Link &link = observed.links.at(static_cast<std::size_t>(direction));
        Observed::Link &earlier = before.links.at(static_cast<std::size_t>(direction));
        if (profile && link.bytes >= earlier.bytes + least_sample_bytes &&
            link.busy > earlier.busy + 1ms) {
            profile->second.profile.link_bytes_per_s.at(link_kind(direction, false)) =
                std::min(static_cast<double>(link.bytes - earlier.bytes) /
                             (link.busy - earlier.busy).count(),
                         board::max_number);
            earlier = link;
            changed = true;
        }
    }
    return changed;
}

void Device::describe(board::Usage &usage) const {
    board::DeviceUse use{.name = board::to_name(name),
                         .uuid = uuid(),
                         .kind = kind(),
                         .power_origin =
                             unmeasured_for_ < counter_silence ? HET_MEASURED : HET_MODELLED,
                         .watts = power_.value_or(Watts{-1}).value,
                         .budget_watts = budget.value_or(Watts{-1}).value,
                         .duty = duty(),
                         .busy = busy_,
                         .foreign = foreign_,
                         .busy_s = total_.busy.count(),
                         .launches = total_.launches};
    for (const Attachment &attachment : attachments_) {
        const policy::Claim &claim = attachment.claim;
        if (!claim.demand.present && !attachment.client->unresponsive()) {
            continue;
        }
        board::ProgramUse &row = usage.programs.emplace_back(use_of(*attachment.client));
        row.device = use.name;
        row.state = static_cast<std::uint16_t>(state_of(*attachment.client, claim));
        row.share = attachment.share;
        row.watts = power_ ? power_->value * attachment.share : -1;
        row.slice_s = claim.grant.slice.count();
        row.backlog_s = claim.demand.backlog.count();
        row.busy_s = attachment.total.busy.count();
        row.held_s = claim.held.count();
        row.launches = attachment.total.launches;
        use.backlog_s += row.backlog_s;
    }
    usage.devices.push_back(use);
}

} // namespace het::schedd
