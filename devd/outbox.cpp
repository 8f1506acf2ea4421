// SPDX-License-Identifier: MIT
#include "outbox.hpp"

#include <sys/timerfd.h>

namespace het::devd {

Outbox::Outbox(Transport &transport)
    : transport_(transport),
      timer_(checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "can't make a timer")) {
    pending_.reserve(HET_MAX_MESSAGE_SIZE);
}

void Outbox::send() {
    if (!pending_.empty()) {
        transport_.send(pending_);
        pending_.clear();
    }
    // Setting a timer also makes it unreadable.
    if (std::exchange(armed_, false)) {
        const itimerspec never{};
        timerfd_settime(timer_.get(), 0, &never, nullptr);
    }
}

void Outbox::post(Bytes message, Send when) {
    const Lock lock(mutex_);
    if (pending_.size() + message.size() > HET_MAX_MESSAGE_SIZE) {
        send();
    }
    pending_.insert(pending_.end(), message.begin(), message.end());
    if (when == Send::now) {
        send();
    } else if (when == Send::soon && !std::exchange(armed_, true)) {
        const itimerspec delay{.it_value = {.tv_nsec = longest_delay.count()}};
        timerfd_settime(timer_.get(), 0, &delay, nullptr);
    }
}

void Outbox::flush() {
    const Lock lock(mutex_);
    send();
}

} // namespace het::devd
