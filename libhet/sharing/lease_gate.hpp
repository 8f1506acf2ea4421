// SPDX-License-Identifier: MIT
#pragma once

#include "base/futex.hpp"
#include "policy/terms.hpp"
#include "sharing/pages.hpp"

#include <optional>
#include <set>

namespace het::core {

namespace board {
class Session;
} // namespace board

/// Holds a context's launches on one processor to het-schedd's lease on it. Without a
/// daemon it is always open, and asking costs one load.
class LeaseGate {
public:
    /// The processor's place in the pages of one connection. It outlives the context's threads.
    struct Slot {
        const board::Session *session = nullptr;
        const board::Lease *lease = nullptr;
        board::Backlog *backlog = nullptr;
        unsigned units = 1; ///< that the context could fill
    };

    /// Counts as running while it lives.
    class Pass {
    public:
        Pass() = default;
        Pass(Pass &&other) noexcept { *this = std::move(other); }
        Pass &operator=(Pass &&other) noexcept {
            std::swap(slot_, other.slot_);
            std::swap(units_, other.units_);
            return *this;
        }
        ~Pass() {
            if (slot_ != nullptr) {
                count(-units_);
            }
        }

        /// How many units it may fill; 0 without a daemon.
        [[nodiscard]] unsigned units() const { return units_; }
        /// For a job that waits, and when it goes on.
        void pause() const { count(-units_); }
        void resume() const { count(units_); }

    private:
        friend class LeaseGate;

        void count(int change) const;

        const Slot *slot_ = nullptr;
        int units_ = 0;
    };

    // Any thread may call these.

    [[nodiscard]] bool joined() const { return slot() != nullptr; }
    /// Whether launches must be held or cut, now or soon.
    [[nodiscard]] bool paced() const { return joined() && restricted(); }
    /// Whether the daemon holds all launches. It ignores the short wait for a lower class to leave.
    [[nodiscard]] bool held() const;
    /// Whether nothing at all may be launched.
    [[nodiscard]] bool closed() const { return joined() && room() == 0; }
    /// The longest that a launch should take; 0: any time.
    [[nodiscard]] Seconds slice() const;
    [[nodiscard]] policy::Outlook outlook(Clock::time_point now) const;
    /// Whether the daemon needs to know at once when the work begins and ends.
    [[nodiscard]] bool watched() const;
    /// What the daemon calls the processor, which is the same for every program.
    [[nodiscard]] std::optional<board::Name> name() const;

    /// For a launch that goes ahead whatever else runs.
    [[nodiscard]] Pass pass() const;
    /// For up to `wanted` units, if the lease has any to spare.
    [[nodiscard]] std::optional<Pass> try_pass(unsigned wanted) const;
    /// Sleeps until that may be worth trying again.
    void await() const;

    // One lock of its owner's protects the rest.

    /// Null leaves the daemon.
    void take(const Slot *slot) { slot_.store(slot, std::memory_order_release); }

    /// A launch has been handed to its queue or pool, and has ended.
    void begin(unsigned units, Clock::time_point due);
    void end(unsigned units, Clock::time_point due);
    void count(std::uint64_t launches, Seconds busy) {
        launches_ += launches;
        busy_ += busy;
    }
    [[nodiscard]] bool has_launches() const { return begun_ != 0; }
    /// Tells the daemon what has changed. `batches` are running or called for.
    void report(unsigned batches, Seconds backlog);

    bool present = false; ///< the program means to use the processor
    unsigned waiting = 0; ///< launches and batches whose job waits for another
    Seconds grain{};      ///< as in policy::Demand
    std::uint64_t memory_bytes = 0;

private:
    static constexpr unsigned no_limit = 1U << 20U;

    [[nodiscard]] const Slot *slot() const { return slot_.load(std::memory_order_acquire); }
    [[nodiscard]] bool restricted() const;
    [[nodiscard]] unsigned room() const;
    [[nodiscard]] static unsigned granted_room(const Slot &slot);

    std::atomic<const Slot *> slot_{nullptr};
    std::atomic<Clock::time_point> handover_ends_; ///< at the latest
    unsigned begun_ = 0;
    unsigned units_ = 0;
    std::multiset<Clock::time_point> dues_;
    std::uint64_t launches_ = 0;
    Seconds busy_{};
};

} // namespace het::core
