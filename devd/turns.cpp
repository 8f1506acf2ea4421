// SPDX-License-Identifier: MIT
#include "turns.hpp"

namespace het::devd {

using namespace std::chrono_literals;

Turns::Turn::Turn(Turns &turns, const Limit &limit) : turns_(turns) {
    Lock lock(turns.mutex_);
    const auto entry = turns.waiting_.insert(turns.waiting_.end(), this);
    const auto mine = [&] {
        return turns.waiting_.front() == this &&
               (turns.holder_ == nullptr ||
                (turns.overrun_ && core::Clock::now() >= turns.since_ + *turns.overrun_));
    };
    try {
        limit.await(turns.changed_, lock, mine, turns.overrun_.value_or(200ms) / 4);
    } catch (...) {
        turns.waiting_.erase(entry);
        turns.changed_.notify_all();
        throw;
    }
    turns.waiting_.erase(entry);
    take();
}

Turns::Turn::Turn(Turns &turns, std::try_to_lock_t /*tag*/) : turns_(turns) {
    const Lock lock(turns.mutex_);
    if (turns.holder_ == nullptr && turns.waiting_.empty()) {
        take();
    }
}

void Turns::Turn::take() {
    taken_ = true;
    turns_.holder_ = this;
    turns_.since_ = core::Clock::now();
}

Turns::Turn::~Turn() {
    const Lock lock(turns_.mutex_);
    if (turns_.holder_ == this) {
        turns_.holder_ = nullptr;
        turns_.changed_.notify_all();
    }
}

std::size_t Turns::waiting() const {
    const Lock lock(mutex_);
    return waiting_.size();
}

} // namespace het::devd
