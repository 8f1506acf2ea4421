// SPDX-License-Identifier: MIT
#pragma once

#include "device/kernel_catalog.hpp"

namespace het::core {

/// The jobs that could be placed now, with those on the longest path to the graph's end first.
class ReadyQueue {
public:
    void push(Job &job);
    void erase(std::size_t index) {
        jobs_.erase(jobs_.begin() + static_cast<std::ptrdiff_t>(index));
    }

    /// Brings paths and order up to date, if the graph has grown enough to pay for a walk over it.
    /// `submitted` counts all jobs so far, and `walks` the walks of all queues.
    void refresh(std::uint64_t submitted, std::uint32_t &walks);

    [[nodiscard]] std::size_t size() const { return jobs_.size(); }
    [[nodiscard]] bool empty() const { return jobs_.empty(); }
    Job &operator[](std::size_t index) const { return *jobs_[index]; }

private:
    std::deque<Job *> jobs_;
    std::uint64_t next_refresh_ = 0;
};

} // namespace het::core
