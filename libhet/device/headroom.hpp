// SPDX-License-Identifier: MIT
// The memory that a device's libraries need for their own code and workspaces.
#pragma once

#include "hal/engine.hpp"

namespace het::core {

inline bool nearly_full(DiscreteDevice &device) {
    constexpr std::uint64_t headroom = 128U << 20U;
    return device.free_bytes() < std::min(headroom, device.info().memory_bytes / 16);
}

/// Libraries report code that they couldn't load as a failure like any other. This throws ENOMEM in
/// place of such an error.
inline void throw_if_full(DiscreteDevice &device, const Error &error) {
    if (error.code() == EIO && nearly_full(device)) {
        throw Error(ENOMEM, "{}; the device's memory is full", error.what());
    }
}

} // namespace het::core
