// SPDX-License-Identifier: MIT
// Copies that pin pageable memory a chunk at a time, each while the one before it is on the link.
#pragma once

#include "engines/cuda/driver.hpp"

namespace het::core::cuda {

enum class Direction : std::uint8_t { upload, download };

struct Streams {
    CUstream copies;
    CUstream launches; ///< unregistering waits for running kernels, so none should be
};

/// From the first to the last byte that `block` has in the host's memory.
std::span<std::byte> host_span(const Block &block, Direction direction);

/// Copies a block of one row, and returns once the host's memory has been read or written. What
/// can't be registered goes to `stage`: the pages at its ends, which it may share with other data,
/// and all from the first chunk that is in another's hands, that the driver refuses or that
/// finds a kernel running.
void copy_by_registration(const Block &block, Direction direction, Streams streams,
                          const std::function<void(const Block &)> &stage);

} // namespace het::core::cuda
