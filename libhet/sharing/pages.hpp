// SPDX-License-Identifier: MIT
// What het-schedd and one client share. The daemon makes both pages and the eventfd, and sends them
// in its one message on the socket; nothing else is ever sent either way. A change here needs a new
// layout::version.
#pragma once

#include "sharing/layout.hpp"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <climits>

namespace het::core::board {

inline constexpr const char *socket_name = "socket";

/// A context shares at most this many devices. Each has one slot in the two pages.
inline constexpr std::size_t max_slots = 16;
/// A hold lapses after this time unless it is renewed, so a dead daemon blocks nobody for longer.
inline constexpr std::chrono::milliseconds hold_time{250};

/// A value that one process writes and another reads, with relaxed memory order.
template <class T> class Shared {
public:
    static_assert(std::atomic<T>::is_always_lock_free);

    [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
    /// Skips a store that changes nothing, so that the reader keeps its cache line.
    void set(T value) {
        if (get() != value) {
            value_.store(value, std::memory_order_relaxed);
        }
    }
    T add(T amount) { return value_.fetch_add(amount, std::memory_order_relaxed) + amount; }

private:
    std::atomic<T> value_;
};

/// Identifies the device in a slot.
struct Identity {
    Name name;
    std::array<std::uint8_t, 16> uuid;
    std::uint32_t kind;     ///< enum het_device_kind
    std::uint32_t capacity; ///< tells the host's kinds of core apart; 0 for any other device
    /// What demand and room are counted in: cores of the host, and 1 for any other device.
    std::uint64_t units;
    /// Not 0 if the client may see only some of the machine's devices, or see them in another
    /// order. Its name for this one is then only a suggestion.
    std::uint64_t name_is_local;
};

enum class Role : std::uint8_t {
    context,  ///< of libhet
    shim,     ///< the stand-in for libcuda.so.1
    launcher, ///< `het exec`, which connects only to announce its program
};

/// A client's work on one processor.
struct alignas(64) Backlog {
    Shared<std::uint32_t> wanted; ///< units that its running and waiting launches could fill
    Shared<std::int32_t> running; ///< units that it fills, counted while it has a slice length
    Shared<std::uint32_t> present;
    Shared<double> seconds;
    Shared<std::uint64_t> due_ns;   ///< the earliest deadline, on CLOCK_MONOTONIC; 0: none
    Shared<std::uint64_t> launches; ///< finished in all, and their time on the whole device
    Shared<double> busy_seconds;
    Shared<double> grain_seconds; ///< as in policy::Demand
    Shared<std::uint64_t> memory_bytes;
};

/// The client's page. The daemon validates all that it reads here.
struct Report {
    Shared<std::uint32_t> priority; ///< 1 + policy::Class; 0: not yet said
    Shared<std::uint32_t> weight;
    Shared<Role> role;
    Shared<std::uint64_t> program; ///< ProgramScope::id of its innermost `het exec`; 0: none
    Shared<std::uint32_t> echo;    ///< of Leases::bell, to show that the client is alive
    /// Raised, with release order, after each change to the identities or profiles.
    std::atomic<std::uint32_t> revision;
    std::array<Backlog, max_slots> backlogs;
    std::array<layout::Section<Identity>, max_slots> identities;
    std::array<layout::Section<layout::Profile>, max_slots> profiles;
};

/// What a client may do on one processor. All zero: anything.
struct alignas(64) Lease {
    Shared<std::uint64_t> held_until_ns; ///< until then it may fill only `room`
    Shared<std::uint32_t> room;          ///< in units
    Shared<std::uint32_t> watched;       ///< it should ring when it gets or runs out of work
    Shared<std::uint64_t> slice_ns;
    Shared<std::uint64_t> handover_ns; ///< new work waits until this is 0, but no longer than it

    // A policy::Outlook, which changes often and is read less.
    alignas(64) Shared<double> ahead_s;
    Shared<double> beside_s, rivalry, stretch, foreign;

    layout::Section<Name> name; ///< what the daemon calls the processor
};

/// The daemon's page, which the client can only read.
struct Leases {
    /// A futex that wakes the client. It is incremented, with release order, when a client with
    /// work gets more room, and periodically while any client is held.
    std::atomic<std::uint32_t> bell;
    Shared<std::uint32_t> best_class; ///< policy::Class: a better one counts as this
    Shared<std::uint32_t> max_weight; ///< a greater one counts as this
    Shared<std::uint64_t> heartbeat_ns;
    std::array<Lease, max_slots> leases;
};

/// The daemon's one message. It carries the descriptors of Report, Leases and the eventfd, unless
/// `error` is set.
struct Welcome {
    std::uint64_t version;
    std::uint64_t error; ///< an errno
};

inline void wake_all(const Leases &page) { syscall(SYS_futex, &page.bell, FUTEX_WAKE, INT_MAX); }

/// Sleeps while the bell is at `seen`, but may return early.
inline void await_bell(const Leases &page, std::uint32_t seen, std::chrono::nanoseconds patience) {
    const timespec limit{patience.count() / std::nano::den, patience.count() % std::nano::den};
    syscall(SYS_futex, &page.bell, FUTEX_WAIT, seen, &limit);
}

/// The socket's address in the folder that `dir` is open on, however long that folder's path is.
inline sockaddr_un socket_address(int dir) {
    sockaddr_un address{.sun_family = AF_UNIX};
    ("/proc/self/fd/" + std::to_string(dir) + "/" + socket_name)
        .copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
}

} // namespace het::core::board
