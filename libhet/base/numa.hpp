// SPDX-License-Identifier: MIT
// Keeps threads and pages near a NUMA node. It is all advice: a call that can't be followed returns
// false and changes nothing. On a machine with one node, none makes a system call.
#pragma once

#include "base/numa_map.hpp"

#include <cstddef>
#include <cstdint>

namespace het::core::numa {

/// This machine's nodes, read once. Empty if it has only one, or no libnuma.
const Map &machine();

/// The node of a device such as "0000:3b:00.0", or `anywhere`.
Node near_pci(std::string_view address);

/// The node that the calling thread is running on, or `anywhere`.
Node here();

/// Narrows the calling thread's affinity mask to the CPUs nearest to `node`, if it has any of them.
bool run_near(Node node);
/// The same within `allowed`, for a thread that may have inherited a mask that was narrowed.
bool run_near(Node node, std::span<const unsigned> allowed);

/// Whether the calling thread may put pages on `node`: its cpuset has it, and nobody has chosen a
/// memory policy for it, as numactl does. The next two calls check this.
bool may_use(Node node);

/// Has the whole pages in `range` come from `node` when they are first touched, while it has room.
/// Call it before pinning them.
bool prefer(std::span<std::byte> range, Node node);
/// The same, and moves those that exist, unless they are pinned or shared with another process.
/// Other threads may go on using them. It takes as long as a copy.
bool move(std::span<std::byte> range, Node node);
/// Undoes prefer(). Pages stay where they are.
bool prefer_none(std::span<std::byte> range);

struct Room {
    std::uint64_t total = 0;
    std::uint64_t available = 0; ///< free, or file cache that the kernel would drop
};
/// In bytes, as it is now. `root` is where /sys is.
Room room_on(Node node, const std::filesystem::path &root = "/");

} // namespace het::core::numa
