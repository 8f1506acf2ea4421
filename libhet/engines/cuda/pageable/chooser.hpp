// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"

#include <array>
#include <cstdint>

namespace het::core::cuda {

/// How pageable memory reaches a copy engine.
enum class Way : std::uint8_t { staging, registration };

/// Takes the way that it has measured to be faster. That depends on the host's cores, on its page
/// size and on what else it is doing, so the slower way is tried again now and then, at a cost of
/// about a hundredth of the time spent copying.
class Chooser {
public:
    [[nodiscard]] Way choose(std::size_t bytes) const;
    /// `time` may include waits that have nothing to do with the way.
    void observe(Way way, std::size_t bytes, Seconds time);

private:
    struct Record {
        Seconds per_byte{};
        std::uint64_t copies = 0;
    };

    [[nodiscard]] const Record &of(Way way) const {
        return records_.at(static_cast<std::size_t>(way));
    }
    [[nodiscard]] Way faster() const;

    std::array<Record, 2> records_;
    // Since the slower way was last taken:
    Seconds time_since_trial_{};
    std::uint64_t copies_since_trial_ = 0;
};

} // namespace het::core::cuda
