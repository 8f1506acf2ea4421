// SPDX-License-Identifier: MIT
#pragma once

#include "observation.hpp"
#include "policy/power_cap.hpp"
#include "sensors.hpp"
#include "tenants.hpp"

namespace het::schedd {

/// One processor of the machine, and the clients that know it.
class Device {
public:
    /// `cores` is how many the daemon may use.
    Device(const board::Identity &identity, uid_t user, unsigned cores);

    [[nodiscard]] bool is(const board::Identity &identity) const;
    [[nodiscard]] bool is_cores() const { return identity_.capacity != 0; }
    [[nodiscard]] const Uuid &uuid() const { return identity_.uuid; }
    [[nodiscard]] het_device_kind kind() const {
        return static_cast<het_device_kind>(identity_.kind);
    }
    [[nodiscard]] bool unused() const { return tenants_.empty(); }
    /// Whether any client has had work there since the last account().
    [[nodiscard]] bool active() const { return active_; }
    /// Of the lowest class that has work.
    [[nodiscard]] double duty() const;

    void attach(Client &client, std::size_t slot, const board::Identity &identity);
    void detach(const Client &client);

    /// Reads the clients' demands and writes their leases. Returns when to do so again.
    Clock::time_point decide(const policy::SharingRules &rules, Clock::time_point now);

    /// Updates the shares and the modelled power. Call it after decide(), a few times a second.
    void account(Seconds elapsed);
    void take(const Readings::Window &window);
    void take(const Observed &observed, Clock::time_point now);
    void take_foreign_cores(double count);

    void describe(board::Usage &usage) const;

    std::string name;
    bool trusted = false;   ///< a trusted client has given it its name
    bool permanent = false; ///< NVML or a trusted client has found it, so it is never forgotten
    const uid_t added_by;
    bool all_cores = true; ///< if it is cores: the machine has no other kind
    std::optional<core::Watts> budget;
    std::optional<policy::EnergyModel> configured;
    std::optional<policy::EnergyModel> reported; ///< by het-devd, through an accel node
    std::optional<std::pair<std::uint64_t, board::MachineProfile>> profile;

private:
    [[nodiscard]] unsigned units() const;

    [[nodiscard]] bool has_batch_work() const;
    [[nodiscard]] policy::Duties duties() const;
    void model_power(double filled, Seconds elapsed);

    void take_load(double foreign);

    board::Identity identity_;
    unsigned cores_;
    Tenants tenants_;
    std::vector<policy::Claim *> claims_;
    policy::Arbiter arbiter_;
    policy::DutyController duty_controller_;
    Clock::time_point decided_, batch_worked_;

    bool active_ = false;
    Client::Progress total_;
    double busy_ = 0;
    double peak_ = 0; ///< of the part that clients have filled, fading over seconds
    double foreign_ = 0;
    std::optional<core::Watts> power_;
    Seconds unmeasured_for_{1e3};

    std::vector<core::PowerSample> samples_; ///< that wait for the next account()
    std::vector<Readings::GpuProcess> processes_;

    std::optional<Observed> observed_;
    Clock::time_point observed_at_;
};

} // namespace het::schedd
