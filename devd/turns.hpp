// SPDX-License-Identifier: MIT
#pragma once

#include "limit.hpp"

#include <list>
#include <optional>

namespace het::devd {

/// Lets commands have something one at a time, in the order in which they asked.
class Turns {
public:
    class Turn {
    public:
        /// Waits for it.
        Turn(Turns &turns, const Limit &limit);
        /// Has it only if nobody else has or wants it.
        Turn(Turns &turns, std::try_to_lock_t /*tag*/);
        Turn(const Turn &) = delete;
        Turn &operator=(const Turn &) = delete;
        ~Turn();

        explicit operator bool() const { return taken_; }

    private:
        void take();

        Turns &turns_;
        bool taken_ = false;
    };

    /// Once a turn has lasted `overrun`, the next starts beside it.
    explicit Turns(std::optional<core::Clock::duration> overrun = {}) : overrun_(overrun) {}

    [[nodiscard]] std::size_t waiting() const;

private:
    std::optional<core::Clock::duration> overrun_;
    mutable std::mutex mutex_; ///< of all below
    std::condition_variable_any changed_;
    std::list<const Turn *> waiting_; ///< oldest first
    const Turn *holder_ = nullptr;
    core::Clock::time_point since_;
};

} // namespace het::devd
