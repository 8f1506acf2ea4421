// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"
#include "sharing/writer.hpp"

#include <functional>
#include <map>

namespace het::schedd {

/// The socket, the clients that have come in by it, and the daemon's one place to wait.
class Server {
public:
    static constexpr std::size_t max_clients = 1024;
    static constexpr std::size_t max_clients_a_user = 512;

    struct Hooks {
        std::function<void(Client &)> arrived;
        std::function<void(Client &)> leaving;
    };

    /// Listens in the claimed folder, or throws an Error. `signals` must be blocked.
    Server(const board::Claim &claim, const sigset_t &signals, Hooks hooks);
    Server(const Server &) = delete;
    Server &operator=(const Server &) = delete;
    ~Server();

    /// Says who may be realtime, those that are in already too.
    void allow(std::optional<gid_t> realtime_group);

    /// Returns at `until`, or once a client has come, rung or gone. The result is a signal's
    /// number, or 0.
    int wait(Clock::time_point until);

private:
    /// Counts the times that a descriptor wakes the daemon, which is deaf to one that does so too
    /// often for the rest of the period.
    struct Throttle {
        unsigned count = 0;
        Clock::time_point period_ends;
    };
    struct Connection {
        std::unique_ptr<Client> client;
        core::Descriptor process; ///< a pidfd, or -1
        Throttle rings;
    };
    enum Source : std::uint8_t { bell, hangup, listener, signal, sources };

    void watch(int operation, int fd, std::uint32_t events, std::uint64_t id, Source source);
    bool accept_one();
    void accept_waiting();
    void admit(core::Descriptor socket);
    void drop(std::uint64_t id);
    void throttle(Throttle &throttle, std::uint64_t id, unsigned most);
    void hear(std::uint64_t id, bool on);

    std::filesystem::path path_;
    Hooks hooks_;
    core::Descriptor poller_;
    core::Descriptor signals_;
    core::Descriptor listener_;
    Throttle arrivals_;
    std::optional<gid_t> realtime_group_;
    std::map<std::uint64_t, Connection> connections_;      ///< by id, from 1
    std::multimap<Clock::time_point, std::uint64_t> deaf_; ///< until when, to whom; 0: the listener
    std::uint64_t last_id_ = 0;
    Clock::time_point next_complaint_;
};

} // namespace het::schedd
