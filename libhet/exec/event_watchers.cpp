// SPDX-License-Identifier: MIT
#include "exec/event_watchers.hpp"

#include "base/descriptor.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>

namespace het::core {
namespace {

int checked(int descriptor) {
    if (descriptor < 0) {
        throw Error(errno, "can't make a descriptor for the event: {}", std::strerror(errno));
    }
    return descriptor;
}

int new_descriptor(unsigned count) { return checked(eventfd(count, EFD_CLOEXEC | EFD_NONBLOCK)); }

} // namespace

int EventWatchers::signalled() { return new_descriptor(1); }

int EventWatchers::descriptor_for(Job &job) {
    // The program gets a duplicate, which it may close at any time.
    const auto own = std::make_shared<core::Descriptor>(new_descriptor(0));
    const int theirs = checked(fcntl(own->get(), F_DUPFD_CLOEXEC, 0));
    add(job, [own] { eventfd_write(own->get(), 1); });
    return theirs;
}

void EventWatchers::add(Job &job, std::function<void()> watcher) {
    const std::scoped_lock lock(mutex_);
    if ((job.event.fetch_or(Job::is_watched) & Job::is_done) != 0) {
        watcher();
    } else {
        watchers_.emplace(&job, std::move(watcher));
    }
}

void EventWatchers::signal(const Job &job) {
    const std::scoped_lock lock(mutex_);
    const auto [first, last] = watchers_.equal_range(&job);
    std::for_each(first, last, [](const auto &entry) { entry.second(); });
    watchers_.erase(first, last);
}

} // namespace het::core
