// SPDX-License-Identifier: MIT
#pragma once

#include "job.hpp"

namespace het::devd {

/// How a command asks the driver for the pieces of a window, one at a time.
class Faults {
public:
    Faults() = default;
    Faults(const Faults &) = delete;
    Faults &operator=(const Faults &) = delete;
    virtual ~Faults() = default;

    /// Releases the previous piece and maps the next, which has at least one byte, or throws.
    virtual het_cmd_map map(const Transfer &transfer, std::uint64_t offset, std::uint64_t size) = 0;
};

/// One epoch's connection to the driver. Any thread may call it.
class Transport {
public:
    Transport() = default;
    Transport(const Transport &) = delete;
    Transport &operator=(const Transport &) = delete;
    virtual ~Transport() = default;

    /// Whole messages, in at most HET_MAX_MESSAGE_SIZE bytes, from one thread at a time. A failure
    /// ends the epoch, and isn't thrown.
    virtual void send(Bytes messages) noexcept = 0;
    virtual void copy(const het_command &command, const Transfer &transfer, Faults &faults) = 0;
};

} // namespace het::devd
