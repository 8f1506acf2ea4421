// SPDX-License-Identifier: MIT
#include "observe/usage_counters.hpp"

#include "het_counters.h"

#include <bit>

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

} // namespace

struct UsageCounters::Entry : het_tally {
    bool changed = false;
};

UsageCounters::UsageCounters(ContextLock &lock) : lock_(lock) {}

UsageCounters::~UsageCounters() {
    stopping_ = 1;
    wake_sleepers(stopping_);
    flusher_.stop();
    flush();
}

UsageCounters::Entry &UsageCounters::entry(const Completion &completion) {
    const DeviceBackend &backend = completion.backend;
    const Kernel *const kernel = completion.job.templ->pattern.kernel.get();
    std::pair key(backend.id, kernel != nullptr ? kernel->fingerprint : of_host);
    const bool other = entries_.size() >= most_entries && !entries_.contains(key);
    key.second = other ? of_others : key.second;
    auto &entry = entries_[key];
    if (!entry) {
        entry = std::make_unique<Entry>();
        begin_tally(*entry);
        entry->flags = backend.info().counted_by_driver ? HET_TALLY_IN_DRIVER : 0;
        const auto name = backend.processor->gate.name();
        (name ? board::text_of(*name) : backend.processor->name)
            .copy(entry->device, sizeof entry->device - 1);
        (other ? "others" : completion.name()).copy(entry->kernel, sizeof entry->kernel - 1);
    }
    entry->changed = true;
    if (!std::exchange(flush_due_, true)) {
        try {
            flusher_.post([this] {
                sleep_on(stopping_, 0, Clock::now() + batch_period);
                flush();
            });
        } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
            // At the limit of threads, the totals are shown when the context ends.
        }
    }
    return *entry;
}

void UsageCounters::count(const Completion &completion) {
    const Job &job = completion.job;
    const Seconds time = completion.time;
    het_counts &counters = entry(completion).counters;
    if (completion.outcome.error) {
        ++(completion.kind == CommandKind::launch ? counters.jobs_failed : counters.copies_failed);
        return;
    }
    if (completion.kind != CommandKind::launch) {
        const bool up = completion.kind == CommandKind::upload;
        (up ? counters.bytes_up : counters.bytes_down) += completion.bytes;
        (up ? counters.up_ns : counters.down_ns) += nanoseconds(time);
        return;
    }
    const bool first = !job.shares || std::ranges::none_of(*job.shares, [&](const Share &share) {
        return share.backend == completion.backend.id && share.fraction > 0;
    });
    counters.jobs_completed += first ? 1 : 0;
    counters.busy_ns += nanoseconds(time * completion.outcome.occupancy);
    ++counters.run_us[bucket(time)];
    if (first && job.detail && job.detail->ready != Clock::time_point{}) {
        ++counters.queue_us[bucket(Clock::now() - job.detail->ready - time)];
    }
}

void UsageCounters::flush() {
    const std::scoped_lock order(flush_mutex_);
    std::vector<het_tally> batch;
    {
        const Locked locked(lock_);
        flush_due_ = false;
        for (const auto &[key, entry] : entries_) {
            if (std::exchange(entry->changed, false)) {
                batch.push_back(static_cast<const het_tally &>(*entry));
            }
        }
    }
    for (const het_tally &tally : batch) {
        show_to_probe(tally);
    }
}

} // namespace het::core
