// SPDX-License-Identifier: MIT
#include "device/energy/meter.hpp"

#include "base/thread.hpp"

#include <utility>

namespace het::core::energy {
namespace {

constexpr unsigned window_ticks = 10;
constexpr unsigned settling_ticks = 2;
constexpr unsigned resting_ticks = 5;

} // namespace

Windows::Decision Windows::tick(const Activity &activity) {
    const bool ended = activity.busy != latest_;
    latest_ = activity.busy;
    ++ticks_;
    quiet_ticks_ = ended || activity.working ? 0 : quiet_ticks_ + 1;
    if (quiet_ticks_ >= settling_ticks + resting_ticks) {
        quiet_ticks_ = 0;
        return Decision::close_and_sleep;
    }
    const bool between_commands = ended && activity.working && ticks_ >= window_ticks;
    // Sparse work leaves neither a long rest nor a command to be seen at a tick.
    const bool overdue = ended && !activity.working && !working_ && ticks_ >= 2 * window_ticks;
    working_ = activity.working;
    return between_commands || overdue || quiet_ticks_ == settling_ticks ? Decision::close
                                                                         : Decision::open;
}

policy::BusyTimes Windows::close() {
    policy::BusyTimes increase;
    for (const auto &[subject, time] : latest_) {
        if (const Seconds more = time - at_start_[subject]; more > Seconds{}) {
            increase[subject] = more;
        }
    }
    at_start_ = latest_;
    ticks_ = 0;
    return increase;
}

void Meter::start(Hooks hooks, Clock::duration tick) {
    const std::scoped_lock lock(mutex_);
    if (stopping_) {
        return;
    }
    thread_ = start_thread("het-meter", [this, hooks = std::move(hooks), tick] {
        try {
            work(hooks, tick);
        } catch (...) {
            hooks.failed(current_error());
        }
    });
}

void Meter::stop() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_ = {};
}

void Meter::notify() {
    {
        const std::scoped_lock lock(mutex_);
        asleep_ = false;
    }
    changed_.notify_one();
}

bool Meter::sleep_until_woken(const Hooks &hooks, const policy::BusyTimes &seen) {
    // A command either finds this set, or shows in the activity that is taken after it.
    asleep_ = true;
    if (const Activity activity = hooks.activity(); activity.working || activity.busy != seen) {
        asleep_ = false;
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !asleep_; });
    return !stopping_;
}

bool Meter::sleep_until(Clock::time_point time) {
    std::unique_lock lock(mutex_);
    return !changed_.wait_until(lock, time, [this] { return stopping_; });
}

void Meter::work(const Hooks &hooks, Clock::duration tick) {
    const auto counter = hooks.open();
    if (!counter) {
        return;
    }
    // What ran while the counter was being opened belongs to no window. A command that was running
    // then spoils the first.
    Windows windows;
    Activity activity = hooks.activity();
    bool spoiled = activity.working;
    windows.tick(activity);
    windows.close();
    do {
        auto since = Clock::now();
        Joules before = counter->read();
        auto decision = Windows::Decision::open;
        for (auto next = since + tick; decision != Windows::Decision::close_and_sleep;
             next += tick * (1 + ((Clock::now() - next) / tick))) {
            if (!sleep_until(next)) {
                return;
            }
            activity = hooks.activity();
            decision = windows.tick(activity);
            const auto now = Clock::now();
            if (decision == Windows::Decision::open) {
                if (now - since > std::chrono::seconds(30)) {
                    counter->read(); // it must not wrap twice unseen
                }
                continue;
            }
            const Joules after = counter->read();
            policy::Window window{after - before, now - since, windows.close()};
            // A counter that stands still or was reset has measured nothing.
            if (!std::exchange(spoiled, false) && after > before) {
                hooks.measured(std::move(window));
            }
            since = now;
            before = after;
        }
    } while (sleep_until_woken(hooks, activity.busy));
}

} // namespace het::core::energy
