// SPDX-License-Identifier: MIT
#pragma once

#include "exec/completion.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace het::core {

/// Counts a context's work by device and kernel, for the work monitor. Each hit of its probe is a
/// trap, so a thread of its own shows it the totals, ten times a second at most.
class UsageCounters {
public:
    explicit UsageCounters(ContextLock &lock);
    ~UsageCounters();

    void count(const Completion &completion) HET_LOCKED;
    void flush() HET_UNLOCKED;

private:
    struct Entry;

    Entry &entry(const Completion &completion) HET_LOCKED;

    ContextLock &lock_;
    std::map<std::pair<BackendId, std::uint64_t>, std::unique_ptr<Entry>> entries_ HET_GUARDED;
    bool flush_due_ HET_GUARDED = false;
    std::mutex flush_mutex_; ///< keeps totals in order; taken before the context's lock
    Futex stopping_{0};
    WorkQueue flusher_;
};

} // namespace het::core
