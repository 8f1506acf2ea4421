// SPDX-License-Identifier: MIT
#pragma once

#include "base/urgency.hpp"

namespace het::devd {

/// For as long as a large copy lasts, gives its thread a long time slice. Then the threads that
/// carry other clients' jobs, QEMU's among them, take its core as soon as they wake.
class BulkCopy {
public:
    explicit BulkCopy(std::uint64_t bytes) : large_(bytes >= least_bytes) {
        if (large_) {
            core::ask_for_slices(std::chrono::milliseconds(20));
        }
    }
    BulkCopy(const BulkCopy &) = delete;
    BulkCopy &operator=(const BulkCopy &) = delete;
    ~BulkCopy() {
        if (large_) {
            core::ask_for_slices({});
        }
    }

private:
    static constexpr std::uint64_t least_bytes = 4U << 20U;

    bool large_;
};

} // namespace het::devd
