// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"
#include "policy/power_split.hpp"

#include <list>

namespace het::schedd {

/// One client on one device.
struct Attachment {
    Client *client;
    std::size_t slot;
    policy::Demand demand;
    Client::Progress fresh, total; ///< since the last time that shares were updated, and before
    double share = 0;
    Seconds held{};
    core::Joules energy;
};

/// The clients that the arbiter of one device treats as one program. The processes under one `het
/// exec` are one tenant of a GPU, so more processes get no more time, and none of them is held
/// while another waits for it. Any other client is a tenant by itself.
class Tenant {
public:
    struct Key {
        std::uint64_t client = 0; ///< or else the next three
        std::uint64_t program = 0;
        uid_t uid = 0;
        policy::Terms terms;

        friend bool operator==(const Key &, const Key &) = default;
    };

    explicit Tenant(const Key &own) : key(own) {}

    /// Reads the members' demands into the claim. `units` is what the whole device has.
    void read_demand(unsigned units, Clock::time_point now);
    /// Returns the part of the device that it has taken since the last call.
    double measure_part(Seconds elapsed);
    /// Divides that part, and what else it has been charged, between the members.
    void account(double part, Seconds elapsed, Clock::time_point now);

    const Key key;
    std::list<Attachment> members;
    policy::Claim claim;
    policy::PowerAccount power;

private:
    Seconds served_{}, held_{}; ///< the claim's, as of the last account()
    core::Joules energy_;       ///< likewise
    bool sampled_ = false;      ///< it has gone unwatched since then
    bool reported_ = false;     ///< its part comes from its own reports
};

/// An exponential moving average that reaches exactly zero once the values stay at zero.
double moving_average(double mean, double value, Seconds elapsed);

} // namespace het::schedd
