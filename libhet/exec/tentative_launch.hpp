// SPDX-License-Identifier: MIT
// A launch is tentative if the device may yet refuse it: some of its blocks aren't allocated; the
// device has accepted none like it, and may have to load code or enlarge stacks; or the device
// allocates at launch. No other job counts on what the launch writes until it is accepted, so
// it can be taken back and placed again.
#pragma once

#include "base/shape.hpp"

#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace het::core {

struct Command;

/// The kinds of launches of one kernel that one device has accepted lately.
class AcceptedLaunches {
public:
    /// A hash of all that can decide which code a launch runs, and whether its arguments suit that.
    static std::uint64_t kind_of(const Command &launch);

    [[nodiscard]] bool has(std::uint64_t kind) const { return kinds_[slot(kind)] == kind; }
    void add(std::uint64_t kind) { kinds_[slot(kind)] = kind; }

private:
    static constexpr unsigned slot_bits = 7;
    static std::size_t slot(std::uint64_t kind) { return kind >> (64 - slot_bits); }

    std::array<std::uint64_t, 1U << slot_bits> kinds_{};
};

/// What it takes to undo a tentative launch.
struct Tentative {
    /// Elements that the launch writes.
    struct Output {
        std::size_t arg;
        Rect rect;
    };
    /// Why it is being taken back.
    enum class Undo : std::uint8_t {
        none,
        never_started,
        stopped_halfway, ///< for lack of memory, and the host has all that it needs to run again
    };

    std::optional<std::uint64_t> new_kind;
    std::vector<Output> not_on_device; ///< the host has their old values once `backup` is done
    std::vector<Output> on_host;       ///< the host has their old values already
    std::shared_ptr<Command> backup;   ///< null if none is needed
    bool host_has_all_updated = true;  ///< `on_host` has all that the launch also reads
    bool host_has_all_written = true;
    Undo undo = Undo::none;
};

} // namespace het::core
