// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"

#include <algorithm>
#include <vector>

namespace het::core::policy {

/// How a program has used one buffer, as a guide to what moving it is worth.
///
/// A copy pays off over all the jobs that find the data in place, but only the first is charged for
/// it. So this follows the ski-rental rule: the time that jobs lose without the copy is added up,
/// and is taken off its price.
class AccessStats {
public:
    [[nodiscard]] Seconds saved(unsigned memory) const {
        return memory < saved_.size() ? saved_[memory] : Seconds{};
    }
    void save(unsigned memory, Seconds lost) {
        saved_.resize(std::max<std::size_t>(saved_.size(), memory + 1));
        saved_[memory] += lost;
    }
    void spend(unsigned memory, Seconds copy) { save(memory, -std::min(copy, saved(memory))); }

    /// The part of a copy back to the host that a write of this fraction should be charged for.
    [[nodiscard]] double write_back_share(double fraction) const {
        return 1 / std::max({1.0, passes_ + fraction, passes_before_});
    }

    void job_wrote(double fraction) { passes_ += fraction; }
    void host_read() {
        ++host_reads_;
        if (passes_ > 0) {
            passes_before_ = passes_;
            passes_ = 0;
        }
    }
    void host_wrote() {
        ++host_writes_;
        saved_.clear();
    }
    [[nodiscard]] std::uint64_t host_reads() const { return host_reads_; }
    [[nodiscard]] std::uint64_t host_writes() const { return host_writes_; }

private:
    std::vector<Seconds> saved_; ///< by memory
    /// How many times jobs have written the whole buffer since the host last read, and before that.
    double passes_ = 0, passes_before_ = 0;
    std::uint64_t host_reads_ = 0, host_writes_ = 0;
};

} // namespace het::core::policy
