// SPDX-License-Identifier: MIT
#include "graph/dependencies.hpp"

#include <unordered_set>

namespace het::core {
namespace {

void pass_failure(const Job &from, Job &to) {
    // The host has been told of a failure by the call that asked for the data.
    if (!from.failure || (from.host_access && !from.ends_replay) || to.withdrawn) {
        return;
    }
    // A replay has failed if one of its jobs has, and is cancelled if they only were.
    const bool own = to.ends_replay && !to.request->members.empty() && !from.cancelled;
    if (to.ends_replay ? !to.failure || (own && to.cancelled) : !to.cancelled) {
        to.failure = from.failure;
        to.cancelled = !own;
    }
}

void pass_launches(const Job &from, Job &to) {
    if (!from.request || from.request->launches.empty()) {
        return;
    }
    const Request &earlier = *from.request;
    Request &later = expand(to);
    later.follows.insert(later.follows.end(), earlier.launches.begin(), earlier.launches.end());
    later.expected_finish = std::max(later.expected_finish, earlier.expected_finish);
}

class Linker {
public:
    Linker(Job &job, std::vector<std::uint64_t> *serials) : job_(job), serials_(serials) {}

    void follow(Job &earlier, bool carries_failure) {
        if (&earlier == &job_) {
            return;
        }
        if (serials_ != nullptr) {
            serials_->push_back(earlier.serial);
        }
        if (earlier.finished) {
            if (carries_failure) {
                pass_failure(earlier, job_);
            }
            return;
        }
        Edges &edges = earlier.successors;
        if (!edges.empty() && &edges.back().job() == &job_) {
            edges.back() = {job_, carries_failure || edges.back().carries_failure()};
            return;
        }
        edges.push_back({job_, carries_failure});
        ++job_.unfinished;
        if (earlier.released) {
            pass_launches(earlier, job_);
        } else {
            ++job_.blockers;
        }
    }

    void read(Users &users) {
        if (users.writer) {
            follow(*users.writer, true);
        }
        auto &readers = users.readers;
        if (readers.size() == readers.capacity() && serials_ == nullptr) {
            std::erase_if(readers, [](const JobRef &reader) { return reader->finished; });
            readers.reserve(readers.size() * 2);
        }
        readers.push_back(reference());
    }

    void write(Users &users, Use use) {
        // The readers follow the writer already.
        if (users.writer && (reads(use) || users.readers.empty())) {
            follow(*users.writer, reads(use));
        }
        for (const JobRef &reader : users.readers) {
            follow(*reader, false);
        }
        users.readers.clear();
        // The host may be refused what it wants to update, and a failure must then stay on it.
        if (job_.host_access && reads(use)) {
            users.readers.push_back(reference());
        } else {
            users.writer = reference();
        }
    }

private:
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
        linker.follow(*each, true);
    }
    // Plain writes come last, so none hides the job that another argument reads from.
    job.form->each_rect(job, [&](Buffer &buffer, const Rect &rect, Use use) {
        if (!writes(use)) {
            buffer.users.each(rect, [&](Users &users) { linker.read(users); });
        } else if (buffer.users.each(rect, [&](Users &users) { linker.write(users, use); }) > 1) {
            buffer.users.update(rect, [](Users &) {});
        }
    });
}

void release(Job &job, Jobs &ready) {
    job.released = true;
    for (const Edge &edge : job.successors) {
        Job &next = edge.job();
        pass_launches(job, next);
        if (--next.blockers == 0 && !next.placed) {
            ready.push_back(&next);
        }
    }
}

void retire(Job &job, Jobs &settled) {
    for (const Edge &edge : job.successors) {
        Job &next = edge.job();
        if (edge.carries_failure()) {
            pass_failure(job, next);
        }
        if (--next.unfinished == 0 && next.placed) {
            settled.push_back(&next);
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
