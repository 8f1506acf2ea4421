// SPDX-License-Identifier: MIT
#include "fifo_lock.hpp"

namespace het::devd {

using namespace std::chrono_literals;

FifoLock::Guard::Guard(FifoLock &owner, const WaitContext &wait_context) : owner_(owner) {
    Lock lock(owner.mutex_);
    const auto entry = owner.waiting_.insert(owner.waiting_.end(), this);
    const auto is_next = [&] {
        return owner.waiting_.front() == this &&
               (owner.holder_ == nullptr ||
                (owner.overrun_ && core::Clock::now() >= owner.since_ + *owner.overrun_));
    };
    try {
        wait_context.await(owner.changed_, lock, is_next, owner.overrun_.value_or(200ms) / 4);
    } catch (...) {
        owner.waiting_.erase(entry);
        owner.changed_.notify_all();
        throw;
    }
    owner.waiting_.erase(entry);
    take();
}

FifoLock::Guard::Guard(FifoLock &owner, std::try_to_lock_t /*tag*/) : owner_(owner) {
    const Lock lock(owner.mutex_);
    if (owner.holder_ == nullptr && owner.waiting_.empty()) {
        take();
    }
}

void FifoLock::Guard::take() {
    taken_ = true;
    owner_.holder_ = this;
    owner_.since_ = core::Clock::now();
}

FifoLock::Guard::~Guard() {
    const Lock lock(owner_.mutex_);
    if (owner_.holder_ == this) {
        owner_.holder_ = nullptr;
        owner_.changed_.notify_all();
    }
}

std::size_t FifoLock::waiting() const {
    const Lock lock(mutex_);
    return waiting_.size();
}

} // namespace het::devd
