// SPDX-License-Identifier: MIT
#pragma once

#include "base/mutex.hpp"
#include "base/units.hpp"

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

/// The kernel raises it while something is attached to the USDT probe het:batch.
extern "C" [[gnu::visibility("hidden")]] unsigned short het_batch_semaphore;

namespace het::core {

struct Job;
struct Command;
struct DeviceBackend;

/// Counts a context's work by device and kernel, for the work monitor. Each hit of its probe is a
/// trap, so a thread of its own shows it the totals, ten times a second at most.
class UsageCounters {
public:
    /// `lock` is the runtime's. The caller holds it, except for flush().
    explicit UsageCounters(Mutex &lock);
    ~UsageCounters();

    /// Nothing need be counted otherwise.
    static bool watched() { return __atomic_load_n(&het_batch_semaphore, __ATOMIC_RELAXED) != 0; }

    /// For jobs that can now be placed.
    static void note_ready(std::span<Job *const> jobs);
    /// A command that has run, before its job's shares hear of it.
    void count(const Command &command, Clock::time_point now);
    /// A job that went by batch.
    void count(const Job &job, const DeviceBackend &cores);
    void flush();

private:
    struct Entry;

    Entry &entry(const DeviceBackend &backend, const Job &job);
    void work();

    Mutex &lock_;
    std::map<std::pair<const DeviceBackend *, std::uint64_t>, std::unique_ptr<Entry>> entries_;
    bool changed_ = false;
    bool stopping_ = false;
    std::condition_variable_any wake_;
    std::mutex flush_mutex_; ///< keeps totals in order; taken before the runtime's lock
    std::jthread thread_;
};

} // namespace het::core
