// SPDX-License-Identifier: MIT
// The short way for small jobs that only the host's cores can run. They get no request, price or
// command. They are run in trains: a thread takes many under the lock, together with the successors
// that need no others, runs them in order, and brings them all back at once.
#pragma once

#include "runtime/commands.hpp"

namespace het::core {

class Train {
public:
    static constexpr std::uint32_t most_cars = 128;

    /// Without the runtime's lock. It stops after a job that fails, or when it is broken up.
    void run();

    /// The job that run() is in. Only for its thread.
    [[nodiscard]] Job &current() const { return *cars_.at(current_); }
    /// Whether its jobs take less time than fetching them does, and more would have fitted.
    [[nodiscard]] bool light() const { return light_; }

private:
    friend class Express;

    void run_car(std::uint32_t index);

    // Set before run(), but for what that measures.
    std::uint32_t size_ = 0;
    bool light_ = false;
    bool traced_ = false;
    std::array<Job *, most_cars> cars_;
    std::array<float, most_cars> seconds_; ///< negative for a job that isn't to be timed
    std::array<Checks, most_cars> checks_;
    std::array<Clock::time_point, most_cars> began_;
    int thread_ = 0;
    float expected_ = 0;
    bool late_ = false;

    std::atomic<std::uint32_t> next_{0}; ///< run() claims each job here before it touches it
    std::uint32_t current_ = 0;
    Failure error_; ///< of the last job that run() has claimed

    // The runtime's lock protects these.
    std::uint32_t unloaded_ = 0;
    std::optional<std::uint32_t> claimed_; ///< once run() can claim no more
    bool seen_ = false;                    ///< by the latest look for stuck trains
};

/// The jobs that wait for a train, and the trains that are out. The caller holds the runtime's
/// lock.
class Express {
public:
    Express(Topology &topology, Commands &commands, Trace *trace)
        : topology_(topology), commands_(commands), trace_(trace) {}

    /// Finds out whether jobs of this form can go by train. It must have a job.
    void classify(Form &form) {
        if (form.routes_seen != topology_.route_count()) {
            classify_anew(form);
        }
    }

    /// Removes from `ready` the jobs that can go by train. With `urgent` they go first.
    void take(Jobs &ready, bool urgent);
    [[nodiscard]] bool empty() const { return queue_.empty(); }
    /// How many more threads the waiting jobs are worth.
    unsigned demand(unsigned cores);
    /// Whether that was any when it was last asked. Any thread may call it.
    [[nodiscard]] bool wants_runners() const { return wanted_.load(std::memory_order_relaxed); }

    /// Returns false if there is no job that is worth another train.
    bool load(Train &train);
    /// After run(). Commands::advance() must follow, as it must the next two.
    void unload(Train &train);
    /// Frees all of a running train's jobs from the one that it is in, which may take for ever.
    void break_up(Train &train);
    /// Does that to each that was out at the previous call too.
    void break_up_stuck();

    /// How many trains that could get stuck have set out, and whether any is still out.
    [[nodiscard]] std::uint64_t departures() const { return departures_; }
    [[nodiscard]] bool any_out() const { return !out_.empty(); }

private:
    void classify_anew(Form &form);
    bool accepts(Job &job);
    [[nodiscard]] unsigned room() const;
    void enqueue(Job &job, bool urgent);
    void couple(Train &train, Job &job);
    void add_successors(Train &train, float &seconds);
    std::uint32_t halt(Train &train);
    void unload_until(Train &train, std::uint32_t end);

    Topology &topology_;
    Commands &commands_;
    Trace *trace_;
    std::deque<Job *> queue_;
    double queued_seconds_ = 0;
    std::vector<Train *> out_; ///< of small jobs, or of several
    std::uint64_t departures_ = 0;
    alignas(64) std::atomic<bool> wanted_{false};
};

} // namespace het::core
