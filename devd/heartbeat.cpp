// SPDX-License-Identifier: MIT
#include "heartbeat.hpp"

namespace het::devd {
namespace {

constexpr std::chrono::minutes longest_kernel{30};

} // namespace

std::shared_ptr<void> Heartbeat::start(std::function<void()> beat) {
    Lock lock(mutex_);
    const auto entry = entries_.insert(entries_.end(), {std::move(beat), core::Clock::now()});
    if (std::exchange(asleep_, false)) {
        changed_.notify_one();
    }
    lock.unlock();
    return {this, [entry](Heartbeat *self) {
                const Lock again(self->mutex_);
                self->entries_.erase(entry);
            }};
}

void Heartbeat::work(const std::stop_token &stop) {
    Lock lock(mutex_);
    while (!stop.stop_requested()) {
        asleep_ = entries_.empty();
        changed_.wait(lock, stop, [this] { return !asleep_; });
        changed_.wait_for(lock, stop, heartbeat_period, [] { return false; });
        const auto now = core::Clock::now();
        for (const auto &[beat, since] : entries_) {
            if (now - since >= heartbeat_period / 2 && now - since < longest_kernel) {
                beat();
            }
        }
    }
}

} // namespace het::devd
