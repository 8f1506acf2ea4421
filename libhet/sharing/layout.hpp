// SPDX-License-Identifier: MIT
// The board's bytes: fixed-width, without padding, in the machine's byte order. Any change to them
// needs a new `version`.
#pragma once

#include "sharing/snapshot.hpp"
#include "sharing/usage.hpp"

#include <array>
#include <bit>
#include <filesystem>

namespace het::core::board {

/// $HET_RUNTIME_DIR, or else /run/het.
std::filesystem::path runtime_dir();

inline constexpr const char *file_name = "board";
inline constexpr std::chrono::seconds heartbeat_period{1};
inline constexpr std::chrono::seconds stale_after{5};

namespace layout {

inline constexpr std::uint64_t magic = 0x6472616f62746568; // "hetboard"
inline constexpr std::uint64_t version = 3;

struct State {
    double capacity;
    double watts;
};

struct Device {
    Name name;
    std::uint32_t state_count; ///< 0: no energy model
    std::uint32_t origin;
    double idle_watts;
    double joules_per_byte;
    std::array<State, max_states> states;
};

/// The profile of the device whose key in the store has this hash.
struct Profile {
    std::uint64_t key;
    std::array<double, 16> figures; ///< those of a DeviceProfile
    std::uint64_t probe_origin;
    Device energy; ///< without a name
};

struct Policy {
    double time_weight;
    double energy_weight;
    double machine_idle_watts;
    std::uint32_t has_machine_idle;
    std::uint32_t device_count;
    std::array<Device, max_devices> devices;
    std::uint64_t profile_count;
    std::array<Profile, max_profiles> profiles;
};

struct Counter {
    Name device;
    Name name;
    std::uint64_t value;
};

struct Counters {
    std::uint32_t probe_attached; ///< bit 0; bit 1 if it is to het.ko too
    std::uint32_t count;
    std::array<Counter, max_counters> entries;
};

struct Uses {
    MachineUse machine;
    std::uint32_t device_count;
    std::uint32_t program_count;
    std::array<DeviceUse, max_devices> devices;
    std::array<ProgramUse, max_program_uses> programs;
};

// The compiler's built-ins, as std::atomic_ref can't refer to the reader's constant memory.
inline std::uint64_t load(const std::uint64_t &word) {
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}
inline void store(std::uint64_t &word, std::uint64_t value) {
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

/// A T under a seqlock, for one writer. A reader that acquires any word of a write also sees the
/// odd sequence number stored before it, so it detects a torn read.
template <class T> struct Section {
    using Words = std::array<std::uint64_t, sizeof(T) / sizeof(std::uint64_t)>;

    std::uint64_t sequence; ///< odd during a write
    Words words;

    void write(const T &value) {
        const auto source = std::bit_cast<Words>(value);
        const auto odd = load(sequence) | 1U;
        store(sequence, odd);
        for (std::size_t i = 0; i < words.size(); ++i) {
            store(words[i], source[i]);
        }
        store(sequence, odd + 1);
    }

    /// Writes it unless it holds `value` already, and returns whether it did.
    bool update(const T &value) {
        if (words == std::bit_cast<Words>(value)) {
            return false;
        }
        write(value);
        return true;
    }

    /// Tries once. Returns nothing if it has never been written, or is being written.
    [[nodiscard]] std::optional<T> read() const {
        const auto current = load(sequence);
        return current != 0 ? read(current) : std::nullopt;
    }

    /// Tries once. Returns nothing unless the sequence number is `expected`, and even, throughout.
    /// The caller has loaded `expected`.
    [[nodiscard]] std::optional<T> read(std::uint64_t expected) const {
        if (expected % 2 != 0) {
            return std::nullopt;
        }
        Words copy;
        for (std::size_t i = 0; i < words.size(); ++i) {
            copy[i] = load(words[i]);
        }
        if (load(sequence) != expected) {
            return std::nullopt;
        }
        return std::bit_cast<T>(copy);
    }
};

/// Counters and usage change often, so they have their own sections and don't disturb placement.
struct Board {
    std::uint64_t magic;
    std::uint64_t version;
    std::uint64_t pid;
    std::uint64_t heartbeat_ns; ///< CLOCK_MONOTONIC; 0 once the daemon has left
    Section<Policy> policy;
    Section<Counters> counters;
    Section<Uses> uses;
};

static_assert(sizeof(Board) == 292232, "the layout has changed");

/// These throw an Error for what the board can't hold.
Policy encode(const Snapshot &snapshot);
Counters encode(const Activity &activity);
Uses encode(const Usage &usage);
Profile encode(std::uint64_t key, const MachineProfile &known);

/// These return nothing if any count, name or number is out of bounds.
std::optional<Snapshot> decode(const Policy &policy);
std::optional<Activity> decode(const Counters &counters);
std::optional<Usage> decode(const Uses &uses);
std::optional<MachineProfile> decode(const Profile &raw);

inline std::uint64_t encode(Clock::time_point time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

inline Clock::time_point decode_time(std::uint64_t nanoseconds) {
    return Clock::time_point(
        std::chrono::nanoseconds(std::min<std::uint64_t>(nanoseconds, INT64_MAX)));
}

} // namespace layout
} // namespace het::core::board
