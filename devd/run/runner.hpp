// SPDX-License-Identifier: MIT
#pragma once

#include "fifo_lock.hpp"
#include "run/call.hpp"
#include "run/pages.hpp"

namespace het::devd {

/// A client's kernel.
struct Source {
    bool cuda = false; ///< else OpenCL C
    std::string entry;
    std::string text;
    core::Extent group{}; ///< to compile for first; all zero: a usual one
};

struct RunResult {
    core::Seconds time;          ///< that the device took
    bool skipped_access = false; ///< as HET_REPLY_SKIPPED_ACCESS
};

/// Runs kernels on one device, in this process or another. It knows matrices by their pages in the
/// host's memory; a discrete device computes on copies of those, and the caller says when to make
/// them. Any thread may call it, and each call returns when its work is done.
class Runner {
public:
    Runner() = default;
    Runner(const Runner &) = delete;
    Runner &operator=(const Runner &) = delete;
    virtual ~Runner() = default;

    /// `pages` stay until drop(). Nothing else may touch them during this call.
    virtual void attach(Id matrix, const Shape &shape, Pages &pages, bool all_zero) = 0;
    /// Forgets a matrix or a program, if it knows it. It never waits for a kernel.
    virtual void drop(Id id) noexcept = 0;

    /// Makes the device's copy, or throws ENOMEM.
    virtual void load(Id matrix, bool all_zero) = 0;
    /// Frees it, without saving it.
    virtual void unload(Id matrix) = 0;
    /// From the pages to the device's copy, and back.
    virtual void push(Id matrix, const Rect &rect, const WaitContext &wait_context) = 0;
    virtual void pull(Id matrix, const Rect &rect, const WaitContext &wait_context) = 0;

    virtual void compile(Id program, const Source &source, const WaitContext &wait_context) = 0;
    /// Checks a call, and returns the work-items that it stands for.
    virtual core::Slice resolve_range(const Call &call, const WaitContext &wait_context) = 0;
    virtual RunResult run(const Call &call, const WaitContext &wait_context) = 0;

    /// False once it has lost all that it held. Each call then throws.
    [[nodiscard]] virtual bool alive() const = 0;
    /// For a runner whose kernels may never end: the lock to hold around compile() and run(), so
    /// that others can tell whether a call would block.
    [[nodiscard]] virtual FifoLock *run_lock() { return nullptr; }
};

} // namespace het::devd
