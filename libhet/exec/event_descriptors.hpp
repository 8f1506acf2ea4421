// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"
#include "graph/job.hpp"

#include <map>
#include <mutex>

namespace het::core {

/// The descriptors that the program polls for jobs. Any thread may call it.
class EventDescriptors {
public:
    /// A new descriptor that is readable already.
    static int signalled();
    /// A new one that will be once signal() is called. It sets Job::is_watched.
    int watch(Job &job);
    /// Once the job is done.
    void signal(const Job &job);

private:
    std::mutex mutex_; ///< protects the map
    /// Duplicates of the program's, which it may close at any time.
    std::multimap<const Job *, std::unique_ptr<core::Descriptor>> descriptors_;
};

} // namespace het::core
