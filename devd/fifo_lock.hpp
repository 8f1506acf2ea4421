// SPDX-License-Identifier: MIT
#pragma once

#include "wait_context.hpp"

#include <list>
#include <optional>

namespace het::devd {

/// A fair lock: commands get it in the order in which they asked, and a wait can be cancelled.
class FifoLock {
public:
    class Guard {
    public:
        /// Waits for the lock.
        Guard(FifoLock &owner, const WaitContext &wait_context);
        /// Takes the lock only if nobody holds it or waits for it.
        Guard(FifoLock &owner, std::try_to_lock_t /*tag*/);
        Guard(const Guard &) = delete;
        Guard &operator=(const Guard &) = delete;
        ~Guard();

        explicit operator bool() const { return taken_; }

    private:
        void take();

        FifoLock &owner_;
        bool taken_ = false;
    };

    /// Once a holder has had the lock for `overrun`, the next waiter gets it too.
    explicit FifoLock(std::optional<core::Clock::duration> overrun = {}) : overrun_(overrun) {}

    [[nodiscard]] std::size_t waiting() const;

private:
    std::optional<core::Clock::duration> overrun_;
    mutable std::mutex mutex_; ///< protects all below
    std::condition_variable_any changed_;
    std::list<const Guard *> waiting_; ///< oldest first
    const Guard *holder_ = nullptr;
    core::Clock::time_point since_;
};

} // namespace het::devd
