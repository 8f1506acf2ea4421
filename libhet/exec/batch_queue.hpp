// SPDX-License-Identifier: MIT
// The short way for small jobs that only the host's cores can run. They get no detail, price or
// command. They are run in batches: a thread takes many under the lock, together with the
// successors that need no others, runs them in order, and brings them all back at once.
#pragma once

#include "exec/transfers.hpp"

namespace het::core {

class Batch {
public:
    static constexpr std::uint32_t most_jobs = 128;

    /// Without the runtime's lock. It stops after a job that fails, or when it is broken up.
    void run();

    /// The job that run() is in. Only for its thread.
    [[nodiscard]] Job &current() const { return *jobs_.at(current_); }
    /// Whether its jobs take less time than fetching them does, and more would have fitted.
    [[nodiscard]] bool light() const { return light_; }

private:
    friend class BatchQueue;

    void run_job(std::uint32_t index);

    // Set before run(), but for what that measures.
    std::uint32_t size_ = 0;
    bool light_ = false;
    bool traced_ = false;
    std::array<Job *, most_jobs> jobs_;
    std::array<float, most_jobs> seconds_; ///< negative for a job that isn't to be timed
    std::array<Checks, most_jobs> checks_;
    std::array<Clock::time_point, most_jobs> began_;
    int thread_ = 0;
    float expected_ = 0;
    bool late_ = false;

    std::atomic<std::uint32_t> next_{0}; ///< run() claims each job here before it touches it
    std::uint32_t current_ = 0;
    Failure error_; ///< of the last job that run() has claimed

    // The runtime's lock protects these.
    std::uint32_t unloaded_ = 0;
    std::optional<std::uint32_t> claimed_; ///< once run() can claim no more
    bool seen_ = false;                    ///< by the latest look for stuck batches
};

/// The jobs that wait for a batch, and the batches that are out. The caller holds the runtime's
/// lock.
class BatchQueue {
public:
    BatchQueue(Topology &topology, Commands &commands, Trace *trace)
        : topology_(topology), commands_(commands), trace_(trace) {}

    /// Finds out whether jobs of this template can go by batch. It must have a job.
    void classify(LaunchTemplate &templ) {
        if (templ.backends_seen != topology_.backend_count()) {
            classify_anew(templ);
        }
    }

    /// Removes from `ready` the jobs that can go by batch. With `urgent` they go first.
    void take(Jobs &ready, bool urgent);
    [[nodiscard]] bool empty() const { return queue_.empty(); }
    /// How many more threads the waiting jobs are worth.
    unsigned demand(unsigned cores);
    /// Whether that was any when it was last asked. Any thread may call it.
    [[nodiscard]] bool wants_workers() const { return wanted_.load(std::memory_order_relaxed); }

    /// Returns false if there is no job that is worth another batch.
    bool load(Batch &batch);
    /// After run(). Commands::advance() must follow, as it must the next two.
    void unload(Batch &batch);
    /// Frees all of a running batch's jobs from the one that it is in, which may take for ever.
    void break_up(Batch &batch);
    /// Does that to each that was out at the previous call too.
    void break_up_stuck();

    /// How many batches that could get stuck have set out, and whether any is still out.
    [[nodiscard]] std::uint64_t started() const { return started_; }
    [[nodiscard]] bool any_out() const { return !out_.empty(); }

private:
    void classify_anew(LaunchTemplate &templ);
    bool accepts(Job &job);
    [[nodiscard]] unsigned room() const;
    void enqueue(Job &job, bool urgent);
    void append(Batch &batch, Job &job);
    void add_successors(Batch &batch, float &seconds);
    std::uint32_t halt(Batch &batch);
    void unload_until(Batch &batch, std::uint32_t end);

    Topology &topology_;
    Commands &commands_;
    Trace *trace_;
    std::deque<Job *> queue_;
    double queued_seconds_ = 0;
    std::vector<Batch *> out_; ///< of small jobs, or of several
    std::uint64_t started_ = 0;
    alignas(64) std::atomic<bool> wanted_{false};
};

} // namespace het::core
