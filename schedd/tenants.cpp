// SPDX-License-Identifier: MIT
#include "tenants.hpp"

namespace het::schedd {
namespace {

using core::Watts;

board::ProgramState state_of(const Attachment &attachment, const policy::Claim &claim) {
    using enum board::ProgramState;
    if (attachment.client->unresponsive()) {
        return unresponsive;
    }
    if (attachment.demand.wanted == 0 && !attachment.demand.active) {
        return idle;
    }
    return claim.grant.room == 0 ? held : running;
}

/// A process that uses libhet under `het exec` has one row for both of its clients.
void merge(board::ProgramUse &context, const board::ProgramUse &shim) {
    context.state = std::max(context.state, shim.state);
    context.share += shim.share;
    context.watts += context.watts >= 0 ? shim.watts : 0;
    context.backlog_s += shim.backlog_s;
    context.busy_s += shim.busy_s;
    context.held_s = std::max(context.held_s, shim.held_s);
    context.joules += shim.joules;
    context.launches += shim.launches;
    context.memory_bytes = shim.memory_bytes;
}

} // namespace

bool Tenants::has(const std::function<bool(const Client &)> &matches) const {
    return std::ranges::any_of(tenants_, [&](const Tenant &tenant) {
        return std::ranges::any_of(tenant.members,
                                   [&](const Attachment &each) { return matches(*each.client); });
    });
}

Tenant::Key Tenants::key_of(const Client &client) const {
    if (!by_program_ || client.program() == 0) {
        return {.client = client.id};
    }
    return {.program = client.program(), .uid = client.credentials.uid, .terms = client.terms()};
}

Tenant &Tenants::tenant_of(const Client &client) {
    const Tenant::Key key = key_of(client);
    const auto found = std::ranges::find(tenants_, key, &Tenant::key);
    return found != tenants_.end() ? *found : tenants_.emplace_back(key);
}

void Tenants::attach(Client &client, std::size_t slot) {
    // A client gets only one entry, or it could take several shares.
    if (!has([&](const Client &each) { return &each == &client; })) {
        tenant_of(client).members.push_back({&client, slot});
    }
}

Client::Progress Tenants::detach(const Client &client, unsigned units) {
    Client::Progress last;
    for (Tenant &tenant : tenants_) {
        const auto found = std::ranges::find(tenant.members, &client, &Attachment::client);
        if (found != tenant.members.end()) {
            found->client->demand(found->slot, units, found->fresh);
            last = found->fresh;
            tenant.members.erase(found);
        }
    }
    tenants_.remove_if([](const Tenant &each) { return each.members.empty(); });
    return last;
}

void Tenants::regroup() {
    for (Tenant &tenant : tenants_) {
        for (auto next = tenant.members.begin(); next != tenant.members.end();) {
            if (const auto member = next++; key_of(*member->client) != tenant.key) {
                auto &others = tenant_of(*member->client).members;
                others.splice(others.end(), tenant.members, member);
            }
        }
    }
    tenants_.remove_if([](const Tenant &each) { return each.members.empty(); });
}

void Tenants::split_power(const std::vector<core::PowerSample> &samples) {
    std::vector<policy::PowerAccount *> accounts;
    for (Tenant &tenant : tenants_) {
        accounts.push_back(&tenant.power);
    }
    for (const core::PowerSample &sample : samples) {
        splitter_.split(sample, accounts);
    }
}

bool Tenants::has_process(pid_t pid) const {
    return has([&](const Client &client) { return client.credentials.pid == pid; });
}

/// The device's power as the fit predicts it from the current shares.
double Tenants::fitted_watts(double busy) const {
    double sum = splitter_.idle().value * (1 - busy);
    for (const Tenant &tenant : tenants_) {
        for (const Attachment &member : tenant.members) {
            sum += tenant.power.power.value_or(Watts{}).value * member.share;
        }
    }
    return sum;
}

void Tenants::describe(const board::DeviceUse &device, std::vector<board::ProgramUse> &rows) const {
    const double scale = device.watts / std::max(fitted_watts(device.busy), 1e-9);
    std::vector<board::ProgramUse> shims;
    for (const Tenant &tenant : tenants_) {
        for (const Attachment &member : tenant.members) {
            const Client &client = *member.client;
            board::ProgramUse row = client.row();
            row.device = device.name;
            row.state = static_cast<std::uint16_t>(state_of(member, tenant.claim));
            row.share = member.share;
            row.watts = device.watts >= 0
                            ? tenant.power.power.value_or(Watts{}).value * member.share * scale
                            : -1;
            row.slice_s = tenant.claim.grant.slice.count();
            row.backlog_s = member.demand.backlog.count();
            row.busy_s = member.total.busy.count();
            row.held_s = member.held.count();
            row.joules = device.watts >= 0 ? member.energy.value : -1;
            row.launches = member.total.launches;
            row.memory_bytes = client.memory_bytes(member.slot);
            if (member.demand.present || row.launches != 0 || row.memory_bytes > 0 ||
                (client.unresponsive() && client.role() == board::Role::context)) {
                (client.role() == board::Role::shim ? shims : rows).push_back(row);
            }
        }
    }
    for (const board::ProgramUse &shim : shims) {
        const auto context = std::ranges::find_if(rows, [&](const board::ProgramUse &row) {
            return row.pid == shim.pid && row.pid != 0 && row.device == shim.device;
        });
        context != rows.end() ? merge(*context, shim) : rows.push_back(shim);
    }
}

} // namespace het::schedd
