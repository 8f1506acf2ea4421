// SPDX-License-Identifier: MIT
#include "observe/usage_counters.hpp"

#include "base/thread.hpp"
#include "device/kernel_catalog.hpp"
#include "het_counters.h"

#include <bit>

#define _SDT_HAS_SEMAPHORES 1 // NOLINT(*-reserved-*)
#include <sys/sdt.h>

[[gnu::section(".probes")]] unsigned short het_batch_semaphore = 0;

namespace het::core {
namespace {

constexpr std::chrono::milliseconds batch_period{100};
/// Further kernels are counted together, as are all copies that the host asks for.
constexpr std::size_t most_entries = 1024;
constexpr std::uint64_t of_host = 0, of_others = 1;

std::uint64_t nanoseconds(Seconds time) {
    return static_cast<std::uint64_t>(std::max(time.count(), 0.0) * 1e9);
}

std::size_t bucket(Seconds time) {
    return std::min<std::size_t>(std::bit_width(nanoseconds(time) / 1000), HET_BUCKETS - 1);
}

void count_copy(const Command &command, Seconds elapsed, het_counts &counters) {
    if (command.outcome.error) {
        ++counters.copies_failed;
        return;
    }
    const bool up = command.kind == Command::upload;
    (up ? counters.bytes_up : counters.bytes_down) += command.bytes();
    (up ? counters.up_ns : counters.down_ns) += nanoseconds(elapsed);
}

} // namespace

struct UsageCounters::Entry : het_tally {
    bool changed = false;
};

UsageCounters::UsageCounters(Mutex &lock) : lock_(lock) {}

UsageCounters::~UsageCounters() {
    std::unique_lock lock(lock_);
    stopping_ = true;
    lock.unlock();
    wake_.notify_one();
    thread_ = {};
    flush();
}

UsageCounters::Entry &UsageCounters::entry(const DeviceBackend &backend, const Job &job) {
    const Kernel *const kernel = job.templ->pattern.kernel.get();
    std::pair key(&backend, kernel != nullptr ? kernel->fingerprint : of_host);
    const bool other = entries_.size() >= most_entries && !entries_.contains(key);
    key.second = other ? of_others : key.second;
    auto &entry = entries_[key];
    if (!entry) {
        const std::string_view name =
            kernel != nullptr ? std::string_view(kernel->name) : "acquire";
        entry = std::make_unique<Entry>();
        entry->size = sizeof(het_tally);
        entry->flags = backend.info().engine == "accel" ? HET_TALLY_IN_DRIVER : 0;
        // Kernels may share a name, so each tally has a number of its own.
        static std::atomic<std::uint64_t> next(Clock::now().time_since_epoch().count());
        entry->serial = next++;
        backend.processor->name.copy(entry->device, sizeof entry->device - 1);
        (other ? "others" : name).copy(entry->kernel, sizeof entry->kernel - 1);
    }
    entry->changed = true;
    if (!std::exchange(changed_, true)) {
        wake_.notify_one();
        try {
            if (!thread_.joinable()) {
                thread_ = start_thread("het-tallies", [this] { work(); });
            }
        } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
            // At the limit of threads, the totals are shown when the context ends.
        }
    }
    return *entry;
}

void UsageCounters::note_ready(std::span<Job *const> jobs) {
    const auto now = Clock::now();
    for (Job *job : jobs) {
        Clock::time_point &ready = expand(*job).ready;
        ready = ready == Clock::time_point{} ? now : ready;
    }
}

void UsageCounters::count(const Command &command, Clock::time_point now) {
    const Job &job = *command.job;
    het_counts &counters = entry(*command.backend, job).counters;
    const Seconds elapsed = command.outcome.elapsed.value_or(command.predicted);
    if (command.kind != Command::launch) {
        count_copy(command, elapsed, counters);
        return;
    }
    const bool first = !job.shares || std::ranges::none_of(*job.shares, [&](const Share &share) {
        return share.backend == command.backend && share.fraction > 0;
    });
    if (command.outcome.error) {
        ++counters.jobs_failed;
        return;
    }
    counters.jobs_completed += first ? 1 : 0;
    counters.busy_ns += nanoseconds(elapsed * command.outcome.occupancy);
    ++counters.run_us[bucket(elapsed)];
    if (const auto ready = job.detail->ready; first && ready != Clock::time_point{}) {
        ++counters.queue_us[bucket(now - ready - elapsed)];
    }
}

void UsageCounters::count(const Job &job, const DeviceBackend &cores) {
    het_counts &counters = entry(cores, job).counters;
    const Seconds elapsed(job.seconds);
    ++(job.failure ? counters.jobs_failed : counters.jobs_completed);
    counters.busy_ns += nanoseconds(elapsed / cores.info().units);
    ++counters.run_us[bucket(elapsed)];
}

void UsageCounters::flush() {
    const std::scoped_lock order(flush_mutex_);
    std::vector<het_tally> batch;
    std::unique_lock lock(lock_);
    changed_ = false;
    for (const auto &[key, entry] : entries_) {
        if (std::exchange(entry->changed, false)) {
            batch.push_back(static_cast<const het_tally &>(*entry));
        }
    }
    lock.unlock();
    for (const het_tally &tally : batch) {
        DTRACE_PROBE1(het, batch, &tally);
        asm volatile("" : : "r"(&tally) : "memory"); // the probe reads it
    }
}

void UsageCounters::work() {
    std::unique_lock lock(lock_);
    while (!stopping_) {
        wake_.wait(lock, [this] { return changed_ || stopping_; });
        wake_.wait_for(lock, batch_period, [this] { return stopping_; });
        lock.unlock();
        flush();
        lock.lock();
    }
}

} // namespace het::core
