// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace het::core::cuda {

/// The sole right, in this process, to look at or change how some pages are registered. Without it,
/// one copy would take another's passing registration for pinned memory. Any thread may release it.
struct ReleaseClaim {
    void operator()(const std::span<const std::byte> *range) const;
};
using Claim = std::unique_ptr<const std::span<const std::byte>, ReleaseClaim>;

/// Waits until no other claim has a page of `range`, which isn't empty.
Claim claim_pages(std::span<const std::byte> range);
/// Null where that would wait.
Claim try_to_claim_pages(std::span<const std::byte> range);

/// The pages that lie wholly inside `range`. Nothing else can be on them.
std::span<std::byte> whole_pages(std::span<std::byte> range);

} // namespace het::core::cuda
