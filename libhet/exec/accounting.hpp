// SPDX-License-Identifier: MIT
#pragma once

#include "exec/completion.hpp"

namespace het::core {

/// Passes each Completion on to the performance model, the lease, the job's shares and the
/// observer. The caller holds the context's lock.
class Accounting {
public:
    explicit Accounting(Observer &observer) : observer_(observer) {}

    void record(const Completion &completion);

private:
    Observer &observer_;
};

/// For a job that took `time` in a batch, and so has no shares of its own.
Share batched_share(const DeviceBackend &cores, Seconds time);

} // namespace het::core
