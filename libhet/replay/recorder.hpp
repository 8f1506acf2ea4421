// SPDX-License-Identifier: MIT
#pragma once

#include "graph/recording.hpp"

#include <map>
#include <thread>

namespace het::core {

/// The recordings that a context's threads have under way. Any thread may call it. A job that runs
/// on a recording thread, while that waits, is not part of its recording.
class Recorder {
public:
    void begin();
    Recording end();

    /// Whether the caller is recording.
    [[nodiscard]] bool active() {
        return count_.load(std::memory_order_relaxed) != 0 && find() != nullptr;
    }
    /// Requires active(). Returns an event that stands for the job.
    JobRef add(JobDesc desc, std::span<Job *const> after);

private:
    struct Entry {
        std::uint32_t id;
        Recording recording;
    };
    using Caller = std::pair<std::thread::id, const void *>;

    static Caller caller();
    Entry *find();

    std::atomic<std::size_t> count_{0};
    std::mutex mutex_; ///< protects the map, but not its entries
    std::map<Caller, Entry> entries_;
};

} // namespace het::core
