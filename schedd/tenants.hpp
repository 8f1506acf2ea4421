// SPDX-License-Identifier: MIT
#pragma once

#include "tenant.hpp"

#include <functional>

namespace het::schedd {

/// The clients of one device, grouped into tenants, with their accounts.
class Tenants {
public:
    /// Without `by_program`, every client is a tenant by itself.
    explicit Tenants(bool by_program) : by_program_(by_program) {}

    auto begin() { return tenants_.begin(); }
    auto end() { return tenants_.end(); }
    [[nodiscard]] auto begin() const { return tenants_.begin(); }
    [[nodiscard]] auto end() const { return tenants_.end(); }
    [[nodiscard]] bool empty() const { return tenants_.empty(); }
    [[nodiscard]] bool has_process(pid_t pid) const;

    void attach(Client &client, std::size_t slot);
    /// Returns what it has finished that hasn't been counted yet.
    Client::Progress detach(const Client &client, unsigned units);
    /// Moves each client whose terms have changed to the tenant that it now belongs to.
    void regroup();

    /// Charges the samples' energy to the tenants.
    void split_power(const std::vector<core::PowerSample> &samples);
    /// Adds a row for each client that has used the device.
    void describe(const board::DeviceUse &device, std::vector<board::ProgramUse> &rows) const;

private:
    [[nodiscard]] bool has(const std::function<bool(const Client &)> &matches) const;
    [[nodiscard]] Tenant::Key key_of(const Client &client) const;
    Tenant &tenant_of(const Client &client);
    [[nodiscard]] double fitted_watts(double busy) const;

    bool by_program_;
    std::list<Tenant> tenants_;
    policy::PowerSplitter splitter_;
};

} // namespace het::schedd
