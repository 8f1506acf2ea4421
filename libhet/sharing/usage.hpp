// SPDX-License-Identifier: MIT
// Who is using which device, for display. These records are stored on the board unchanged, so they
// have no padding, and changing them needs a new board version.
#pragma once

#include "policy/terms.hpp"
#include "sharing/snapshot.hpp"

namespace het::core::board {

inline constexpr std::size_t max_program_uses = 1024;

using Name = std::array<char, max_name + 1>; ///< ends with a NUL

/// Cuts `text` to fit, and puts '?' for all but printable ASCII.
inline Name to_name(std::string_view text) {
    Name name{};
    std::ranges::transform(text.substr(0, max_name), name.begin(),
                           [](char c) { return c >= ' ' && c <= '~' ? c : '?'; });
    return name;
}

/// Without its NUL a name comes out too long to be valid.
inline std::string_view text_of(const Name &name) {
    return {name.begin(), std::ranges::find(name, '\0')};
}

// Parts run from 0 to 1, and are means over about the last second. A negative figure is unknown.

struct MachineUse {
    double celsius = -1; ///< of the hottest thermal zone
    double pressure = 0; ///< how far the weights have moved towards saving energy
    std::uint32_t on_battery = 0;
    std::uint32_t clients = 0; ///< contexts that are connected

    friend bool operator==(const MachineUse &, const MachineUse &) = default;
};

struct DeviceUse {
    Name name{};
    std::array<std::uint8_t, 16> uuid{};
    std::uint32_t kind = 0; ///< enum het_device_kind
    std::uint32_t power_origin = HET_MODELLED;
    double watts = -1;
    double budget_watts = -1;
    double duty = 1;    ///< the part of the time in which the budget allows work
    double busy = 0;    ///< the part that het's programs have taken
    double foreign = 0; ///< and others
    double backlog_s = 0;
    double busy_s = 0; ///< in all, as is the next
    std::uint64_t launches = 0;

    friend bool operator==(const DeviceUse &, const DeviceUse &) = default;
};

enum class ProgramState : std::uint8_t { idle, running, held, unresponsive, ungoverned };
inline constexpr std::array<std::string_view, 5> state_names{"idle", "running", "held",
                                                             "unresponsive", "ungoverned"};

/// One client on one device. A client or a program that has used none has one with no `device`.
struct ProgramUse {
    /// If not, it is a process that NVML has seen on a GPU, and only its memory is known.
    [[nodiscard]] bool governed() const {
        return state != static_cast<std::uint16_t>(ProgramState::ungoverned);
    }
    Name name{};
    Name device{};
    std::uint64_t client = 0;  ///< counts connections
    std::uint64_t program = 0; ///< the first process of its `het exec`; 0: none
    std::uint32_t pid = 0, uid = 0;
    std::uint16_t priority = 0; ///< policy::Class
    std::uint16_t state = 0;    ///< ProgramState
    std::uint32_t weight = 0;
    double share = 0;   ///< the part of the device that it has taken
    double watts = -1;  ///< its part of the device's
    double slice_s = 0; ///< what its launches are cut to; 0: they aren't
    double backlog_s = 0;
    double busy_s = 0; ///< in all, as are the next three
    double held_s = 0;
    double joules = -1;
    std::uint64_t launches = 0;
    std::int64_t memory_bytes = -1;
    double cpu_s = -1; ///< of the whole process, and the same in each of its rows, as is the next
    double cpu_joules = -1;

    friend bool operator==(const ProgramUse &, const ProgramUse &) = default;
};

struct Usage {
    MachineUse machine;
    std::vector<DeviceUse> devices;
    std::vector<ProgramUse> programs; ///< the oldest, if there are more than the board holds

    friend bool operator==(const Usage &, const Usage &) = default;
};

} // namespace het::core::board
