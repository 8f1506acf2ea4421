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

/// An energy counter that has given no reading for this long is taken to be gone.
constexpr Seconds counter_silence{10};

} // namespace

Device::Device(const board::Identity &identity, uid_t user, unsigned cores)
    : added_by(user), identity_(identity), cores_(cores), tenants_(!is_cores()) {}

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

void Device::attach(Client &client, std::size_t slot, const board::Identity &identity) {
    identity_.units = std::max(identity_.units, identity.units);
    identity_.kind = client.credentials.trusted() ? identity.kind : identity_.kind;
    tenants_.attach(client, slot);
}

void Device::detach(const Client &client) {
    total_ += tenants_.detach(client, units());
    std::erase_if(processes_, [&](const Readings::GpuProcess &process) {
        return process.pid == client.credentials.pid;
    });
}

Clock::time_point Device::decide(const policy::SharingRules &rules, Clock::time_point now) {
    tenants_.regroup();
    claims_.clear();
    for (Tenant &tenant : tenants_) {
        tenant.read_demand(units(), now);
        claims_.push_back(&tenant.claim);
        const policy::Demand &demand = tenant.claim.demand;
        if (demand.wanted > 0 || demand.active) {
            active_ = true;
            batch_worked_ = demand.terms.priority == policy::Class::batch ? now : batch_worked_;
        }
    }
    decided_ = now;
    auto next = arbiter_.decide(claims_, rules, {duties(), foreign_, !is_cores()}, now);
    const bool crowded = std::ranges::any_of(claims_, &policy::Claim::underserved);
    for (const Tenant &tenant : tenants_) {
        for (const Attachment &member : tenant.members) {
            member.client->grant(member.slot, tenant.claim.grant, member.demand, units(), now);
            if (crowded && member.demand.wanted > 0) {
                member.client->ping(tenant.claim.underserved() ? waiter_ping : holder_ping, now);
            }
        }
    }
    return crowded ? std::min(next, now + holder_ping) : next;
}

bool Device::has_batch_work() const { return decided_ - batch_worked_ < 1s; }

policy::Duties Device::duties() const {
    return budget ? duty_controller_.duties() : policy::Duties{};
}

double Device::duty() const {
    return duties().of(has_batch_work() ? policy::Class::batch : policy::Class::interactive);
}

void Device::account(Seconds elapsed) {
    std::vector<double> parts;
    double filled = 0;
    double most = 0;
    for (Tenant &tenant : tenants_) {
        filled += parts.emplace_back(tenant.measure_part(elapsed));
        most += std::max(parts.back(), tenant.claim.wants);
        for (const Attachment &member : tenant.members) {
            total_ += member.fresh;
        }
    }
    // Programs that overlap each report all of that time as theirs.
    auto part = parts.begin();
    for (Tenant &tenant : tenants_) {
        tenant.account(*part++ / std::max(filled, 1.0), elapsed, decided_);
    }
    filled = std::min(filled, 1.0);
    active_ = false;
    busy_ = moving_average(busy_, filled, elapsed);
    peak_ = std::max(std::min(most, 1.0), peak_ - (elapsed / 4s));

    unmeasured_for_ += elapsed;
    if (unmeasured_for_ >= counter_silence) {
        model_power(filled, elapsed);
    }
    tenants_.split_power(std::exchange(samples_, {}));
}

void Device::model_power(double filled, Seconds elapsed) {
    std::optional<policy::EnergyModel> model = configured;
    if (!model && profile) {
        model = profile->second.energy;
    }
    if (!model) {
        model = reported;
    }
    if (!model && kind() != HET_DEVICE_GPU) { // a GPU's default goes by its size, which isn't known
        model = policy::default_energy(kind(), units());
    }
    power_.reset();
    if (model) {
        const Watts range = model->states.back().power - model->idle;
        power_ = model->idle + (range * busy_);
        const Watts lately = model->idle + (range * filled);
        samples_.push_back({decided_, elapsed, elapsed, lately});
        if (budget) {
            duty_controller_.observe(lately * elapsed, elapsed, *budget, has_batch_work());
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
        duty_controller_.observe(window.energy, window.length, *budget, has_batch_work());
    }
    samples_.insert(samples_.end(), window.samples.begin(), window.samples.end());
    processes_ = window.processes;
    if (window.utilisation) {
        take_load(*window.utilisation - peak_); // which lags behind the clients' work
    }
}

void Device::take_foreign_cores(double count) { take_load(count / cores_); }

void Device::take(const Observed &observed, Clock::time_point now) {
    const Seconds elapsed = now - std::exchange(observed_at_, now);
    std::optional<Observed> before = std::exchange(observed_, observed);
    if (!before || observed.busy < before->busy) {
        return;
    }
    Seconds own = observed.processes.empty() ? elapsed * peak_ : Seconds{};
    for (const auto &[pid, busy] : observed.processes) {
        own += tenants_.has_process(pid) ? busy - before->processes[pid] : Seconds{};
    }
    take_load((observed.busy - before->busy - own) / elapsed);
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
    for (const Tenant &tenant : tenants_) {
        use.backlog_s += tenant.claim.demand.backlog.count();
    }
    usage.devices.push_back(use);
    tenants_.describe(use, usage.programs);
    for (const Readings::GpuProcess &process : processes_) {
        if (!tenants_.has_process(process.pid)) {
            usage.programs.push_back(
                {.name = board::to_name(process.name),
                 .device = use.name,
                 .pid = static_cast<std::uint32_t>(process.pid),
                 .state = static_cast<std::uint16_t>(board::ProgramState::ungoverned),
                 .memory_bytes = process.memory_bytes});
        }
    }
}

} // namespace het::schedd
