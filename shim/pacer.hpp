// SPDX-License-Identifier: MIT
// Holds a process's launches on one GPU to its lease.
//
// A launch blocks its own thread while the daemon holds the process. While another program needs
// the GPU, it also waits until little of the process's work is predicted to be in flight. It then
// goes to the driver unchanged. Some launches are followed by an event, and polling those events
// corrects the prediction. A higher class launches without waiting for a lower one's work to end,
// since the GPU switches to it sooner than the daemon could hand it over.
//
// The driver can block in any call until the program makes another, so no launch waits for a lock
// that is held across a call to the driver.
#pragma once

#include "base/mutex.hpp"
#include "event_pool.hpp"
#include "sharing/lease_gate.hpp"
#include "timeline.hpp"

#include <mutex>

namespace het::shim {

struct StreamId {
    Context context = nullptr;
    Stream stream = nullptr;
    const void *thread = nullptr; ///< tells the threads' own default streams apart

    friend auto operator<=>(const StreamId &, const StreamId &) = default;
};

class Pacer {
public:
    /// A launch that may go to the driver.
    struct Admission {
        StreamId stream;
        Marker marker;
        bool to_mark = false;
        bool ends_idleness = false;
    };
    struct Totals {
        std::uint64_t launches = 0;
        Seconds busy{};

        friend bool operator==(const Totals &, const Totals &) = default;
    };

    /// It may block.
    Admission admit(const StreamId &stream, LaunchKey key);
    /// Call it once the driver has taken or refused the launch.
    void launched(Admission &admission, bool taken);

    /// For a launch that has gone to the driver without admit().
    void count(bool taken) { launches_.fetch_add(taken ? 1 : 0, std::memory_order_relaxed); }

    /// Polls the markers and reports to the daemon. Returns the time until that is next worth
    /// doing, or nothing if the process has no work.
    std::optional<Seconds> update();
    /// Destroys all events. Call it before any context is destroyed.
    void forget_events();

    void set_memory(std::uint64_t bytes);
    /// As last reported.
    Totals totals();

    core::LeaseGate gate;

private:
    using Lock = std::unique_lock<core::Mutex>;
    /// Of all streams but those that are blocked.
    struct Load {
        Seconds remaining{};
        Seconds overdue{}; ///< the most of any
        bool any = false;
    };

    void want(Clock::time_point now);
    void wait_for_room(Lock &lock, const Admission &launch, Seconds predicted,
                       Clock::time_point start);
    /// How much of the work ahead must end before a launch may go. At 0, it counts as having gone.
    Seconds excess(const Load &ahead, const Admission &launch, Seconds predicted);
    [[nodiscard]] bool repeats_overdue_work(const Admission &launch);
    [[nodiscard]] Load load(Clock::time_point now) const;
    void give_up_on_overdue(Clock::time_point now);
    void poll(Lock &lock);
    bool poll_oldest(Lock &lock, const StreamId &id, Timeline &timeline);
    void recycle(const StreamId &id, const Marker &marker);
    void report(Clock::time_point now);

    EventPool events_;
    std::atomic<std::uint64_t> launches_{0};
    /// Its holder alone removes markers and timelines. A launch only ever tries to take it.
    std::mutex polling_;

    core::Mutex mutex_; ///< protects the rest, and the gate's accounts
    Durations durations_;
    std::map<StreamId, Timeline> timelines_;
    Seconds busy_of_removed_{};
    Totals reported_;
    Clock::time_point last_launch_;
    Seconds last_predicted_{};
    Seconds queued_early_{}; ///< the short launches since the last that had to wait for room
    unsigned waiting_ = 0;   ///< threads
    bool wanting_ = false;
    std::optional<core::LeaseGate::Pass> running_;
};

} // namespace het::shim
