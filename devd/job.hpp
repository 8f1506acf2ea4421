// SPDX-License-Identifier: MIT
#pragma once

#include "client_pages.hpp"
#include "dma.hpp"
#include "het_device.h"
#include "wait_context.hpp"

namespace het::devd {

/// Rows to copy between one of a command's windows and the daemon's memory.
struct Transfer {
    std::uint32_t window = 0;
    std::uint32_t access = HET_ACCESS_READ; ///< of the window
    std::uint64_t address = 0;              ///< of the window, if the command has one
    std::uint64_t offset = 0;
    std::uint64_t row_bytes = 0, rows = 0, pitch = 0;
    std::byte *data = nullptr;
    std::uint64_t data_pitch = 0;
};

/// A launch that has been given to a discrete device.
class QueuedLaunch {
public:
    QueuedLaunch() = default;
    QueuedLaunch(const QueuedLaunch &) = delete;
    QueuedLaunch &operator=(const QueuedLaunch &) = delete;
    virtual ~QueuedLaunch() = default;

    /// Returns whether it has ended, after about `patience` at the most. Throws if it has failed.
    virtual bool wait(std::chrono::nanoseconds patience) = 0;
};

/// A running command, with the calls through which it reaches the driver.
class Job {
public:
    Job() = default;
    Job(const Job &) = delete;
    Job &operator=(const Job &) = delete;
    virtual ~Job() = default;

    /// The bytes are untrusted, except that there are enough for a het_command.
    [[nodiscard]] virtual Bytes bytes() const = 0;
    [[nodiscard]] virtual const WaitContext &wait_context() const = 0;
    /// Throws if it fails. Part of the data may have been copied by then.
    virtual void copy(const Transfer &transfer) = 0;
    /// Maps the `size` bytes of a HET_OP_REGISTER's window, at a charge for each mapping.
    virtual std::shared_ptr<ClientPages> map_client_pages(std::uint64_t size, Budget &extents) = 0;
    /// Adds to the device time and the energy that it has taken, and tells the driver now and then.
    virtual void account(core::Seconds time, core::Joules energy, bool more_to_come) = 0;
    /// Sets HET_REPLY_SKIPPED_ACCESS in its reply.
    virtual void note_skipped_access() = 0;
    /// Returns once its queue isn't held.
    virtual void await_release() = 0;
    /// While the result lives, the driver hears that the command is getting on.
    [[nodiscard]] virtual std::shared_ptr<void> keep_alive() = 0;

    /// The command ends when `launch` does. Meanwhile its queue's next command may start, if that
    /// is a launch too.
    virtual void finish_later(std::unique_ptr<QueuedLaunch> launch) = 0;
    /// Waits for the launches that are left so before this command. It must call this unless all
    /// that it does is to queue a launch behind them.
    virtual void finish_earlier() = 0;

    [[nodiscard]] het_command head() const { return decode<het_command>(bytes()); }
    template <class T> [[nodiscard]] T body() const {
        return decode<T>(bytes(), sizeof(het_command));
    }
};

} // namespace het::devd
