// SPDX-License-Identifier: MIT
#pragma once

#include "device/kernel_catalog.hpp"

#include <array>
#include <atomic>
#include <optional>

namespace het::core {

/// Small jobs that one thread runs in order, without the context's lock. BatchQueue fills it.
class Batch {
public:
    static constexpr std::uint32_t most_jobs = 128;

    /// It stops after a job that fails, or when it is broken up.
    void run();
    /// The job that run() is in. Only for its thread.
    [[nodiscard]] Job &current() const { return *jobs_.at(current_); }
    /// Whether its jobs take less time than fetching them does, and more would have fitted.
    [[nodiscard]] bool light() const { return light_; }

private:
    friend class BatchQueue;

    void run_job(std::uint32_t index);

    // BatchQueue::fill() sets these, and run() adds the times.
    std::uint32_t size_ = 0;
    bool light_ = false;
    bool traced_ = false;
    std::array<Job *, most_jobs> jobs_;
    std::array<float, most_jobs> seconds_; ///< negative for a job that isn't to be timed
    std::array<Checks, most_jobs> checks_;
    std::array<Clock::duration, most_jobs> began_; ///< a time_point would be zeroed for each batch
    int thread_ = 0;
    float expected_ = 0;
    bool late_ = false;

    std::atomic<std::uint32_t> next_{0}; ///< run() claims each job here before it touches it
    std::uint32_t current_ = 0;
    Failure error_; ///< of the last job that run() has claimed

    // The context's lock protects these.
    std::uint32_t retired_ = 0;
    std::optional<std::uint32_t> claimed_; ///< once run() can claim no more
    bool seen_ = false;                    ///< by the latest look for stuck batches
};

} // namespace het::core
