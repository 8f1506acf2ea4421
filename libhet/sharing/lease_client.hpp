// SPDX-License-Identifier: MIT
#pragma once

#include "base/context_lock.hpp"
#include "base/warnings.hpp"
#include "sharing/lease_gate.hpp"

#include <array>
#include <filesystem>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

namespace het::core {

/// The connection to het-schedd of a context, or of the shim. Once a daemon has been seen, a thread
/// keeps the context connected to whichever is there, and waits for its leases to change.
class LeaseClient {
public:
    /// One of the context's processors. Each keeps its place in the list.
    struct Processor {
        LeaseGate *gate;
        board::Identity identity;
        std::optional<board::layout::Profile> profile; ///< if the context has measured it
    };
    struct Hooks {
        std::function<std::vector<Processor>()> processors; ///< called under the lock
        std::function<void()> leases_changed;               ///< called without it
    };

    LeaseClient(ContextLock &lock, Warnings &warnings, policy::Terms terms, Hooks hooks,
                board::Role role = board::Role::context);
    LeaseClient(const LeaseClient &) = delete;
    LeaseClient &operator=(const LeaseClient &) = delete;
    ~LeaseClient();

    /// Doing so again is harmless.
    void start() HET_LOCKED;
    /// Waits a short while for the first attempt to connect, if one is under way.
    void await_first_attempt() const HET_UNLOCKED;
    /// It opens all gates for good.
    void stop() HET_UNLOCKED;

    [[nodiscard]] bool joined() const HET_LOCKED { return current_ != nullptr; }
    /// Connects the gates of new processors, and tells the daemon of new profiles.
    void describe() HET_LOCKED;

    /// Either may be left as it is. Throws EPERM, and changes nothing, for a class that the daemon
    /// refuses.
    void set_terms(std::optional<policy::Class> priority,
                   std::optional<unsigned> weight) HET_UNLOCKED;
    /// The best of its own class and those that it has inherited.
    [[nodiscard]] policy::Class priority() const HET_LOCKED;
    /// A job of that class begins or ceases to wait for this context's.
    void inherit(policy::Class from, int change) HET_UNLOCKED;

private:
    struct Connection;

    void work(const std::filesystem::path &dir);
    const Connection &join(std::unique_ptr<board::Session> session);
    void listen(const Connection &connection);
    void leave();
    void announce() HET_LOCKED;
    void warn_of_weight() HET_LOCKED;
    [[nodiscard]] bool refused(policy::Class priority) const HET_LOCKED;

    ContextLock &lock_;
    Warnings &warnings_;
    Hooks hooks_;
    const board::Role role_;
    const std::uint64_t program_;
    policy::Terms terms_ HET_GUARDED;
    std::array<int, 3> inherited_ HET_GUARDED{}; ///< by class
    /// Other threads may still look at a lease of one that has ended, so all are kept.
    std::list<Connection> connections_ HET_GUARDED;
    Connection *current_ HET_GUARDED = nullptr;
    bool started_ HET_GUARDED = false;
    Futex stopping_{0};
    Futex attempting_{0};
    std::jthread thread_;
};

} // namespace het::core
