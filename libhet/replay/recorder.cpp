// SPDX-License-Identifier: MIT
#include "replay/recorder.hpp"

#include "exec/running_job.hpp"

namespace het::core {

Recorder::Caller Recorder::caller() {
    return {std::this_thread::get_id(), RunningJob::innermost()};
}

Recorder::Entry *Recorder::find() {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(caller());
    return found != entries_.end() ? &found->second : nullptr;
}

void Recorder::begin() {
    static std::atomic<std::uint32_t> begun{0};
    const std::scoped_lock lock(mutex_);
    if (!entries_.try_emplace(caller(), Entry{++begun}).second) {
        throw Error(EBUSY, "this thread is recording already");
    }
    count_ = entries_.size();
}

Recording Recorder::end() {
    std::unique_lock lock(mutex_);
    const auto entry = entries_.extract(caller());
    count_ = entries_.size();
    lock.unlock();
    if (entry.empty()) {
        throw Error(EINVAL, "this thread isn't recording");
    }
    entry.mapped().recording.close();
    return std::move(entry.mapped().recording);
}

JobRef Recorder::add(JobDesc desc, std::span<Job *const> after) {
    auto &[id, recording] = *find();
    std::vector<std::size_t> earlier;
    for (const Job *job : after) {
        if (job->kind != JobKind::recorded || job->epoch != id) {
            throw Error(EINVAL, "event {} of 'after' isn't from this recording",
                        earlier.size() + 1);
        }
        earlier.push_back(job->serial);
    }
    JobRef event = JobRef::make(0);
    event->kind = JobKind::recorded;
    event->epoch = id;
    event->serial = recording.nodes().size();
    event->failure = to_failure({EINVAL, "the job was only recorded; use the event of a replay"});
    event->event = Job::is_done;
    recording.add(std::move(desc), std::move(earlier));
    return event;
}

} // namespace het::core
