// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "base/units.hpp"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>

namespace het::devd {

using Lock = std::unique_lock<std::mutex>;

class Unlocked {
public:
    explicit Unlocked(Lock &lock) : lock_(lock) { lock_.unlock(); }
    Unlocked(const Unlocked &) = delete;
    Unlocked &operator=(const Unlocked &) = delete;
    ~Unlocked() { lock_.lock(); }

private:
    Lock &lock_;
};

/// Lets a waiting command be cancelled, and sends heartbeats so that the driver doesn't take it for
/// hung.
struct WaitContext {
    std::stop_token cancel;
    std::function<void()> heartbeat; ///< may be empty

    void check() const {
        if (cancel.stop_requested()) {
            throw core::Error(ECANCELED, "the job was cancelled");
        }
    }

    /// Waits until `ready()`, which is also tried every `step`. `lock` is held when it throws.
    template <class Ready>
    void await(std::condition_variable_any &changed, Lock &lock, const Ready &ready,
               core::Clock::duration step = std::chrono::milliseconds(50)) const {
        while (check(), !changed.wait_for(lock, cancel, step, ready)) {
            if (heartbeat) {
                const Unlocked unlocked(lock);
                heartbeat();
            }
        }
    }
};

} // namespace het::devd
