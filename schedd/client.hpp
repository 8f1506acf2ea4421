// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"
#include "credentials.hpp"
#include "sharing/config.hpp"
#include "sharing/pages.hpp"

namespace het::schedd {

namespace board = core::board;
namespace policy = core::policy;
using core::Clock;
using core::Seconds;

/// One client's connection. Each value in its page is read only once, and validated or clamped
/// here.
class Client {
public:
    /// What a client has finished on one processor since it was last asked.
    struct Progress {
        std::uint64_t launches = 0;
        Seconds busy{};

        void operator+=(const Progress &more) {
            launches += more.launches;
            busy += more.busy;
        }
    };

    /// Makes the pages and sends them. Throws an Error if it can't.
    Client(core::Descriptor socket, Credentials who, std::uint64_t number,
           const board::Rights &rights);
    Client(const Client &) = delete;
    Client &operator=(const Client &) = delete;
    /// Lifts all holds on the client.
    ~Client();

    /// Tells a client that there is no room for it.
    static void reject(const core::Descriptor &socket);

    [[nodiscard]] int socket() const { return socket_.get(); }
    /// Watch this edge-triggered and never read it, because the client could make a read block.
    [[nodiscard]] int doorbell() const { return doorbell_.get(); }

    void allow(const board::Rights &rights);

    /// Reads its class and weight, and whether it still answers. Returns whether it has new
    /// identities or profiles.
    bool read_report(Clock::time_point now);
    [[nodiscard]] const policy::Terms &terms() const { return terms_; }
    [[nodiscard]] board::Role role() const { return role_; }
    /// The id of its `het exec`, or 0.
    [[nodiscard]] std::uint64_t program() const { return program_; }
    /// Its row on the board, without the fields that concern a device.
    [[nodiscard]] board::ProgramUse row() const;
    /// Whether it has failed to answer the bell, as a stopped process does. Its demand is then
    /// zero.
    [[nodiscard]] bool unresponsive() const { return unresponsive_; }

    [[nodiscard]] std::optional<board::Identity> identity(std::size_t slot) const;
    [[nodiscard]] std::optional<std::pair<std::uint64_t, board::MachineProfile>>
    profile(std::size_t slot) const;
    /// `units` is what the whole device has. It adds to `progress`.
    policy::Demand demand(std::size_t slot, unsigned units, Progress &progress);

    /// -1 unless it is the shim, which alone counts memory.
    [[nodiscard]] std::int64_t memory_bytes(std::size_t slot) const;

    /// Tells it what the daemon calls the device in that slot.
    void tell_name(std::size_t slot, std::string_view name);
    /// Writes the lease. The next flush() wakes the client if the change concerns it.
    void grant(std::size_t slot, const policy::Grant &grant, const policy::Demand &demand,
               unsigned units, Clock::time_point now);
    /// Makes the next flush() wake the client, unless it was woken less than `period` ago.
    void ping(Seconds period, Clock::time_point now);
    void flush(Clock::time_point now);

    const Credentials credentials;
    const std::uint64_t id;

private:
    struct Seen {
        std::uint64_t launches = 0;
        double busy_seconds = 0;
        double least_room = 1; ///< since the last ring
    };

    core::Descriptor socket_;
    core::Descriptor doorbell_;
    core::Mapped<const board::Report> report_;
    core::Mapped<board::Leases> leases_;

    policy::Class best_class_ = policy::Class::interactive;
    unsigned max_weight_ = policy::Terms{}.weight;
    policy::Terms terms_;
    board::Role role_ = board::Role::context;
    std::uint64_t program_ = 0;
    std::uint32_t revision_ = 0;
    std::uint32_t echo_ = 0;
    bool unresponsive_ = false;
    bool to_ring_ = false;
    Clock::time_point answered_, rung_;
    std::array<Seen, board::max_slots> seen_;
};

} // namespace het::schedd
