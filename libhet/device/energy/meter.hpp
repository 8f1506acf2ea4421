// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "device/energy/counter.hpp"
#include "policy/power_fit.hpp"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace het::core::energy {

/// What a device has done so far.
struct Activity {
    policy::BusyTimes busy; ///< counted as commands end
    bool working = false;   ///< it has commands that haven't
};

/// Chooses where windows end. It is shown a device's activity once a tick.
///
/// A command's time is only known at its end, so a window never ends far into one. After the last,
/// the window stays open until the counter has caught up; then one more measures the device at
/// rest.
class Windows {
public:
    enum class Decision : std::uint8_t { open, close, close_and_sleep };

    Decision tick(const Activity &activity);
    /// What the device did in the window that ends here.
    policy::BusyTimes close();

private:
    policy::BusyTimes at_start_;
    policy::BusyTimes latest_;
    bool working_ = false;
    unsigned ticks_ = 0;
    unsigned quiet_ticks_ = 0;
};

/// Reads a device's counter on a thread of its own, which sleeps while the device has no work.
class Meter {
public:
    /// Called on the meter's thread.
    struct Hooks {
        std::function<std::unique_ptr<Counter>()> open; ///< null ends the thread
        std::function<Activity()> activity;
        std::function<void(policy::Window)> measured;
        std::function<void(const Error &)> failed; ///< and the thread ends
    };

    /// Readings are a whole number of ticks apart. With a tick as long as the counter's step, they
    /// all lag alike, and the lag drops out of their differences.
    static constexpr std::chrono::milliseconds nvml_step{100};

    Meter() = default;
    ~Meter() { stop(); }

    /// At most once.
    void start(Hooks hooks, Clock::duration tick = nvml_step);
    void stop();

    /// To be called after the device has been given a command. It is one load unless that wakes the
    /// thread.
    void wake() {
        if (asleep_) {
            notify();
        }
    }

private:
    void notify();
    bool sleep_until_woken(const Hooks &hooks, const policy::BusyTimes &seen);
    bool sleep_until(Clock::time_point time);
    void work(const Hooks &hooks, Clock::duration tick);

    std::atomic<bool> asleep_{false};
    std::mutex mutex_; ///< protects stopping_, and orders going to sleep against waking
    std::condition_variable changed_;
    bool stopping_ = false;
    std::jthread thread_;
};

} // namespace het::core::energy
