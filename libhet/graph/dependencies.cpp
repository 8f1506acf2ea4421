// SPDX-License-Identifier: MIT
#include "graph/dependencies.hpp"

#include <utility>

namespace het::core {
namespace {

void pass_failure(const Job &from, Job &to) {
    // The host has been told of a failure by the call that asked for the data.
    if (from.failure && !from.host_access && !to.cancelled) {
        to.failure = from.failure;
        to.cancelled = true;
    }
}

void pass_launches(const Job &from, Job &to) {
    to.follows.insert(to.follows.end(), from.launches.begin(), from.launches.end());
    to.expected_finish = std::max(to.expected_finish, from.expected_finish);
}

void follow(Job &earlier, const std::shared_ptr<Job> &job, bool carries_failure) {
    if (earlier.finished) {
        if (carries_failure) {
            pass_failure(earlier, *job);
        }
        return;
    }
    if (!earlier.successors.empty() && earlier.successors.back().job == job) {
        earlier.successors.back().carries_failure |= carries_failure;
        return;
    }
    earlier.successors.push_back({job, carries_failure});
    ++job->unfinished;
    if (earlier.released) {
        pass_launches(earlier, *job);
    } else {
        ++job->blockers;
    }
}

void follow_users(const Users &users, const std::shared_ptr<Job> &job, Use use) {
    if (users.writer) {
        follow(*users.writer, job, reads(use));
    }
    if (writes(use)) {
        for (const auto &reader : users.readers) {
            follow(*reader, job, false);
        }
    }
}

void join_users(Users &users, const std::shared_ptr<Job> &job, Use use) {
    auto &readers = users.readers;
    if (writes(use)) {
        users.writer = job;
        readers.clear();
        return;
    }
    if (readers.size() == readers.capacity()) {
        std::erase_if(readers, [](const auto &reader) { return reader->finished; });
        readers.reserve(readers.size() * 2);
    }
    readers.push_back(job);
}

} // namespace

void link(const std::shared_ptr<Job> &job, std::span<const std::shared_ptr<Job>> after) {
    for (const auto &earlier : after) {
        follow(*earlier, job, true);
    }
    // Two passes, so that one argument's write doesn't hide the job that another reads from.
    const Request &request = *job->request;
    for (const Arg &arg : request.args) {
        for (const Rect &rect : touched(arg, request.slice)) {
            arg.buffer->users.visit(
                rect, [&](const Rect &, const Users &users) { follow_users(users, job, arg.use); });
        }
    }
    for (const Arg &arg : request.args) {
        for (const Rect &rect : touched(arg, request.slice)) {
            arg.buffer->users.update(rect, [&](Users &users) { join_users(users, job, arg.use); });
        }
    }
}

void release(Job &job, Jobs &ready) {
    job.released = true;
    for (const auto &edge : job.successors) {
        pass_launches(job, *edge.job);
        if (--edge.job->blockers == 0) {
            ready.push_back(edge.job);
        }
    }
}

void retire(Job &job, Jobs &settled) {
    for (auto &edge : std::exchange(job.successors, {})) {
        if (edge.carries_failure) {
            pass_failure(job, *edge.job);
        }
        if (--edge.job->unfinished == 0 && edge.job->placed) {
            settled.push_back(std::move(edge.job));
        }
    }
}

} // namespace het::core
