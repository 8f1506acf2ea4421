// SPDX-License-Identifier: MIT
#pragma once

#include "device.hpp"
#include "programs.hpp"

#include <functional>

namespace het::schedd {

/// All that the daemon knows of devices and clients. It learns of a device from NVML or from the
/// first client that finds it, so it needs no engine and runs nothing on a GPU.
class Machine {
public:
    /// Sets what het.ko enforces for a process.
    using Enforce = std::function<void(pid_t, const policy::Terms &)>;

    /// `cores` is how many the programs share.
    Machine(unsigned cores, Enforce enforce) : cores_(cores), enforce_(std::move(enforce)) {}

    void configure(board::Config config);

    /// Call it in the machine's order of GPUs, before any client is added.
    void add_gpu(const Uuid &uuid);

    /// The client must stay until it is removed.
    void add(Client &client);
    void remove(Client &client);

    /// Reads every report and writes every lease. Returns when to do so again at the latest.
    Clock::time_point decide(Clock::time_point now);

    /// Whether any program has started or had work since the last account().
    [[nodiscard]] bool active() const;
    /// Call it after decide(), a few times a second while active().
    void account(Clock::time_point now);
    void take(const Readings &readings);

    /// Takes the monitor's observation, about once a second. Its figures become the foreign load in
    /// every client's outlook.
    void observe(const Observation &observation, Clock::time_point now);

    [[nodiscard]] Watchlist watchlist() const;
    [[nodiscard]] board::Usage usage() const;
    /// How much reason there is to save energy, from 0 to 1.
    [[nodiscard]] double pressure() const;
    /// The board's policy, if it has changed since the last call.
    std::optional<board::Snapshot> take_policy();

private:
    struct ClientState {
        Client *client;
        std::array<Device *, board::max_slots> devices{};
        policy::Terms enforced;
        bool to_enforce = false; ///< even if its terms haven't changed
    };

    void read_slots(ClientState &state);
    Device *find_or_make(const board::Identity &identity, const Client &client);
    void give_name(Device &device, std::string_view wanted);
    void apply_config();
    void take(const std::vector<AccelNode> &nodes);
    void enforce(pid_t pid);
    void describe_idle_clients(board::Usage &usage) const;

    unsigned cores_;
    Enforce enforce_;
    board::Config config_;
    std::map<std::uint64_t, ClientState> clients_; ///< by the client's id
    std::list<Device> devices_;
    Programs programs_;
    bool started_ = false; ///< a program, since the last account()

    bool on_battery_ = false;
    std::optional<double> celsius_;
    std::vector<AccelNode> nodes_;
    Clock::time_point accounted_ = Clock::now();
    bool policy_changed_ = false;
    double published_pressure_ = 0;
};

} // namespace het::schedd
