// SPDX-License-Identifier: MIT
#include "graph/dependencies.hpp"

#include <unordered_set>

namespace het::core {
namespace {

void pass_failure(const Job &from, Job &to, Carry carry) {
    if (!from.failure || carry == Carry::nothing) {
        return;
    }
    to.invalidates_outputs = to.invalidates_outputs || from.invalidates_outputs;
    // The host has been told of a failure by the call that asked for the data.
    if (carry < (from.invalidates_outputs ? Carry::failure_if_invalid : Carry::failure) ||
        from.kind == JobKind::host_access || to.withdrawn()) {
        return;
    }
    // A replay has failed if one of its jobs has, and is cancelled if they only were.
    const bool barrier = to.kind == JobKind::barrier;
    const bool cancelled = to.cause == FailureCause::predecessor;
    const bool own =
        barrier && !to.detail->members.empty() && from.cause != FailureCause::predecessor;
    if (barrier ? !to.failure || (own && cancelled) : !cancelled) {
        to.failure = from.failure;
        to.cause = own ? FailureCause::own : FailureCause::predecessor;
    }
}

void pass_launch(const Job &from, Job &to) {
    if (!from.detail || !from.detail->launch) {
        return;
    }
    const JobDetail &earlier = *from.detail;
    JobDetail &later = expand(to);
    later.follows.push_back(earlier.launch);
    later.expected_finish = std::max(later.expected_finish, earlier.expected_finish);
}

class Linker {
public:
    Linker(Job &job, std::vector<std::uint64_t> *serials) : job_(job), serials_(serials) {}

    void follow(Job &earlier, Carry carry) {
        if (&earlier == &job_) {
            return;
        }
        if (serials_ != nullptr) {
            serials_->push_back(earlier.serial);
        }
        if (earlier.finished()) {
            pass_failure(earlier, job_, carry);
            return;
        }
        Edges &edges = earlier.successors;
        if (!edges.empty() && &edges.back().job() == &job_) {
            edges.back() = {job_, std::max(carry, edges.back().carry())};
            return;
        }
        edges.push_back({job_, carry});
        ++job_.unfinished;
        if (earlier.state == JobState::released) {
            pass_launch(earlier, job_);
        } else {
            ++job_.blockers;
            job_.state = JobState::blocked;
        }
    }

    void access(UserMap &map, const Rect &rect, Use use) {
        const auto self = [this] { return reference(); };
        if (serials_ != nullptr) {
            map.keep_history();
        }
        if (!writes(use)) {
            map.add_reader(rect, [this](const Users &users) { read_from(users); }, self);
            return;
        }
        // The host may be refused what it wants to update, and a failure must then stay on it.
        map.add_writer(
            rect, job_.kind == JobKind::kernel || !reads(use),
            [&](const Users &users) { write_after(users, use); }, self);
    }

private:
    /// A job that never started has left its outputs as they were, which the program may count on
    /// once it has been told.
    void read_from(const Users &users) {
        if (Job *const writer = users.writer.get()) {
            follow(*writer, writer->failure && writer->failure->seen ? Carry::failure_if_invalid
                                                                     : Carry::failure);
        }
    }

    void write_after(const Users &users, Use use) {
        Job *const writer = users.writer.get();
        Carry from_readers = Carry::nothing;
        if (reads(use)) {
            read_from(users);
        } else if (writer != nullptr && users.readers.empty()) {
            follow(*writer, Carry::invalidity);
        } else if (writer != nullptr && writer->finished()) {
            pass_failure(*writer, job_, Carry::invalidity);
        } else if (writer != nullptr) {
            from_readers = Carry::invalidity; // they follow the writer already
        }
        for (const JobRef &reader : users.readers) {
            follow(*reader, from_readers);
        }
    }

    /// No other thread knows of the job yet.
    JobRef reference() {
        auto &count = job_.references;
        count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return JobRef::adopt(&job_);
    }

    Job &job_;
    std::vector<std::uint64_t> *serials_;
};

} // namespace

void link(Job &job, std::span<Job *const> after, std::vector<std::uint64_t> *earlier) {
    Linker linker(job, earlier);
    for (Job *each : after) {
        linker.follow(*each, Carry::failure);
    }
    // Plain writes come last, so none hides the job that another argument reads from.
    job.templ->each_rect(job, [&](Buffer &buffer, const Rect &rect, Use use) {
        linker.access(buffer.users, rect, use);
    });
    // This job's cancellation must be reported, even if its cause already has been.
    if (job.failure && job.failure->seen && job.kind == JobKind::kernel) {
        job.failure = to_failure(Error(*job.failure));
    }
}

void follow(Job &job, Job &earlier) { Linker(job, nullptr).follow(earlier, Carry::failure); }

void release(Job &job, Jobs &ready) {
    job.state = JobState::released;
    for (const Edge &edge : job.successors) {
        Job &next = edge.job();
        pass_launch(job, next);
        if (--next.blockers == 0 && !next.placed()) {
            next.state = JobState::ready;
            ready.push_back(&next);
        }
    }
}

void retire(Job &job, Jobs &ended) {
    for (const Edge &edge : job.successors) {
        Job &next = edge.job();
        pass_failure(job, next, edge.carry());
        if (--next.unfinished == 0 && next.placed()) {
            ended.push_back(&next);
        }
    }
    job.successors.clear();
}

bool comes_after(const Job &later, Job &job) {
    std::unordered_set<const Job *> seen;
    for (Jobs open{&job}; !open.empty();) {
        Job &each = *open.back();
        open.pop_back();
        if (&each == &later) {
            return true;
        }
        for (const Edge &edge : each.successors) {
            if (edge.job().serial <= later.serial && seen.insert(&edge.job()).second) {
                open.push_back(&edge.job());
            }
        }
    }
    return false;
}

} // namespace het::core
