// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job.hpp"

#include <functional>
#include <map>
#include <mutex>

namespace het::core {

/// The descriptors and functions through which the program hears that jobs are done. Any thread may
/// call it.
class EventWatchers {
public:
    /// A new descriptor that is readable already.
    static int signalled();
    /// A new one that will be once signal() is called.
    int descriptor_for(Job &job);
    /// signal() will call it, or this does if the job is done. It sets Job::is_watched.
    void add(Job &job, std::function<void()> watcher);
    /// Once the job is done.
    void signal(const Job &job);

private:
    std::mutex mutex_; ///< protects the map
    std::multimap<const Job *, std::function<void()>> watchers_;
};

} // namespace het::core
