// SPDX-License-Identifier: MIT
#include "exec/event_descriptors.hpp"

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

int EventDescriptors::signalled() { return new_descriptor(1); }

int EventDescriptors::watch(Job &job) {
    auto own = std::make_unique<core::Descriptor>(new_descriptor(0));
    const std::scoped_lock lock(mutex_);
    const int theirs = checked(fcntl(own->get(), F_DUPFD_CLOEXEC, 0));
    if ((job.event.fetch_or(Job::is_watched) & Job::is_done) != 0) {
        eventfd_write(theirs, 1);
    } else {
        descriptors_.emplace(&job, std::move(own));
    }
    return theirs;
}

void EventDescriptors::signal(const Job &job) {
    const std::scoped_lock lock(mutex_);
    const auto [first, last] = descriptors_.equal_range(&job);
    std::for_each(first, last, [](const auto &entry) { eventfd_write(entry.second->get(), 1); });
    descriptors_.erase(first, last);
}

} // namespace het::core
