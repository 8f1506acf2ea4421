// SPDX-License-Identifier: MIT
#pragma once

#include "job.hpp"

namespace het::devd {

/// The DMA addresses of some of a window's bytes, in their order.
using Piece = std::vector<het_cmd_segment>;

/// How a command asks the driver for the pieces of a window, one at a time.
class Faults {
public:
    Faults() = default;
    Faults(const Faults &) = delete;
    Faults &operator=(const Faults &) = delete;
    virtual ~Faults() = default;

    /// Releases the previous piece and maps the next, which has at least one byte, or throws.
    virtual Piece map(std::uint32_t window, std::uint32_t access, std::uint64_t offset,
                      std::uint64_t size) = 0;
    /// Releases the last piece, if there is one. What was written to it is then in the window.
    virtual void release() = 0;
    /// For what else the command waits for in its transport.
    [[nodiscard]] virtual const WaitContext &waits() const = 0;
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
    /// As Job::map_client_pages(). The pages are revoked when the epoch ends.
    virtual std::shared_ptr<ClientPages> map_client_pages(const het_command &command,
                                                          std::uint64_t size, Budget &extents,
                                                          Faults &faults) = 0;
};

} // namespace het::devd
