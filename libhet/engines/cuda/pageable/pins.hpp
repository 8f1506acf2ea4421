// SPDX-License-Identifier: MIT
// Host memory that stays within the copy engines' reach. Registrations are the whole process's, so
// devices and contexts share them.
#pragma once

#include "engines/cuda/pageable/block.hpp"

#include <cstddef>
#include <memory>
#include <span>

namespace het::core::cuda {

/// `host` is pinned while this lives, or for as long as the program that pinned it keeps it so.
using Pin = std::shared_ptr<void>;

/// Null if it can't be pinned.
Pin pin_pages(std::span<std::byte> host);
/// Null unless `block` is large and `host`, its side in the host's memory, is pinned already. It
/// takes about a microsecond.
Pin existing_pin(Rows host, const Block &block);

} // namespace het::core::cuda
