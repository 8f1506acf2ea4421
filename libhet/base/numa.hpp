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

/// The same, or failing that the node of /dev/accel/`name`.
Node near_device(std::string_view address, std::string_view name);

/// The node that the calling thread is running on, or `anywhere`.
Node here();

/// Narrows the calling thread's affinity mask to the CPUs nearest to `node`, if it has any of them.
bool run_near(Node node);

/// While it lives, the calling thread has the mask that it had before run_near(), and so do the
/// threads that it starts.
class Unbound {
public:
    Unbound();
    Unbound(const Unbound &) = delete;
    Unbound &operator=(const Unbound &) = delete;
    ~Unbound();
};

/// Whether the calling thread may put pages on `node`: its cpuset has it, and nobody has chosen a
/// memory policy for it, as numactl does. prefer() and move() check this.
bool may_use(Node node);

/// Has the whole pages in `range` come from `node` when they are first touched, while it has room.
/// Call it before pinning them.
bool prefer(std::span<std::byte> range, Node node);
/// Undoes prefer(). Pages stay where they are.
bool prefer_none(std::span<std::byte> range);

/// Moves those whole pages in `range` that are on one of `from`, and returns their bytes. Pages
/// that are pinned, or shared with another process, stay. Other threads may go on using them. It
/// takes as long as a copy.
std::uint64_t move(std::span<std::byte> range, std::span<const Node> from, Node to);

/// Keeps huge pages from reaching over the ends of `range`, where moving it would take along what
/// lies next to it. Call it before they are touched.
void keep_apart(std::span<std::byte> range);

struct Room {
    std::uint64_t total = 0;
    std::uint64_t available = 0; ///< free, or file cache that the kernel would drop
};
/// In bytes, as it is now. `root` is where /sys is.
Room room_on(Node node, const std::filesystem::path &root = "/");

} // namespace het::core::numa
