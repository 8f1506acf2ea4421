// SPDX-License-Identifier: MIT
#pragma once

#include "libhet.hpp"

#include <vector>

namespace het::icd {

/// What a command does to the program's own memory. It is empty if `begin` equals `end`.
struct HostAccess {
    static HostAccess of(const void *first, std::size_t bytes, bool writes) {
        const auto begin = reinterpret_cast<std::uintptr_t>(first);
        return {begin, begin + bytes, writes};
    }

    std::uintptr_t begin = 0, end = 0;
    bool writes = false;
};

/// Orders jobs by the program's memory, as libhet does by buffers: a write from an array waits for
/// an earlier read into it, for example.
class HostHazards {
public:
    /// Returns the unfinished jobs that the next one must come after. Its `access` may be widened.
    std::vector<Job> conflicts_of(HostAccess &access);
    void add(const HostAccess &access, Job job);

private:
    struct Entry {
        HostAccess access;
        Job job;
    };

    std::vector<Entry> entries_; ///< the oldest is first
};

} // namespace het::icd
