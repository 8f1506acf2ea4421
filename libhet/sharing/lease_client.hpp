// SPDX-License-Identifier: MIT
#pragma once

#include "base/mutex.hpp"
#include "sharing/lease_gate.hpp"

#include <filesystem>
#include <functional>
#include <list>
#include <string>
#include <thread>

namespace het::core {

class Topology;

/// A context's side of its connection to het-schedd. Once a daemon has been seen, a thread keeps
/// the context connected to whichever is there, and listens for its bell. Unless said otherwise,
/// the caller holds the runtime's lock.
class LeaseClient {
public:
    /// Called on that thread, without the lock.
    struct Hooks {
        std::function<void()> leases_changed;
        std::function<void(std::string)> warn;
    };

    LeaseClient(Topology &topology, Mutex &lock, policy::Terms terms, Hooks hooks);
    LeaseClient(const LeaseClient &) = delete;
    LeaseClient &operator=(const LeaseClient &) = delete;
    ~LeaseClient();

    /// Doing so again is harmless.
    void start();
    /// Without the lock: waits a short while for the first attempt to connect, if one is under way.
    void await_first_attempt() const;
    /// Without the lock. It opens all gates for good.
    void stop();

    [[nodiscard]] bool joined() const { return current_ != nullptr; }
    /// Gives new processors their seats, and tells the daemon of new profiles.
    void describe();

    [[nodiscard]] const policy::Terms &terms() const { return terms_; }
    /// Throws EPERM, and changes nothing, for a class that the daemon refuses.
    void set_terms(const policy::Terms &terms);
    /// With that of the jobs that wait for this context's.
    [[nodiscard]] policy::Class priority() const;
    /// A job of that class begins or ceases to wait for this context's.
    void borrow(policy::Class from, int change);

private:
    struct Connection;

    void work(const std::filesystem::path &dir);
    const Connection &join(std::unique_ptr<board::Session> session);
    void listen(const Connection &connection);
    void leave();
    void announce();
    [[nodiscard]] bool refused(policy::Class priority) const;

    Topology &topology_;
    Mutex &mutex_;
    Hooks hooks_;
    policy::Terms terms_;
    std::array<int, 3> inherited_{}; ///< by class
    /// Other threads may still look at a lease of one that has ended, so all are kept.
    std::list<Connection> connections_;
    Connection *current_ = nullptr;
    bool started_ = false;

    Futex stopping_{0};
    Futex attempting_{0};
    std::jthread thread_;
};

} // namespace het::core
