// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"
#include "sharing/writer.hpp"

#include <functional>
#include <map>

namespace het::schedd {

/// Owns the listening socket and the clients' connections. It is the only place where the daemon
/// waits.
class Server {
public:
    static constexpr std::size_t max_clients = 1024;
    static constexpr std::size_t max_clients_a_user = 512;

    struct Hooks {
        std::function<void(Client &)> connected;
        std::function<void(Client &)> leaving;
    };

    /// Listens in the locked folder, or throws an Error. `signals` must be blocked.
    Server(const board::FolderLock &folder_lock, const sigset_t &signals, Hooks hooks);
    Server(const Server &) = delete;
    Server &operator=(const Server &) = delete;
    ~Server();

    /// It applies to connected clients too.
    void allow(const board::Rights &rights);

    /// Returns at `until`, or once a client has connected, notified the daemon or left. The result
    /// is a signal's number, or 0.
    int wait(Clock::time_point until);

private:
    /// Counts how often a descriptor wakes the daemon. One that does so too often is ignored for
    /// the rest of the period.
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
    void set_enabled(std::uint64_t id, bool on);

    std::filesystem::path path_;
    Hooks hooks_;
    core::Descriptor poller_;
    core::Descriptor signals_;
    core::Descriptor listener_;
    Throttle connects_;
    board::Rights rights_;
    std::map<std::uint64_t, Connection> connections_; ///< by id, from 1
    std::multimap<Clock::time_point, std::uint64_t>
        throttled_; ///< until when, and who; 0: the listener
    std::uint64_t last_id_ = 0;
    Clock::time_point next_warning_;
};

} // namespace het::schedd
