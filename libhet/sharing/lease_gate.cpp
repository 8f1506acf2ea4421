// SPDX-License-Identifier: MIT
#include "sharing/lease_gate.hpp"

#include "sharing/session.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;
using board::layout::decode_time;

/// Nothing wakes a thread that waits for the context's other launches to leave it room.
constexpr auto between_tries = 1ms;
constexpr auto longest_sleep = 50ms;

} // namespace

void LeaseGate::Pass::count(int change) const {
    // The daemon charges for what runs on after a turn, so it must hear when that is over.
    if (slot_ != nullptr && slot_->backlog->running.add(change) == 0 &&
        slot_->lease->held_until_ns.get() != 0 && slot_->lease->room.get() == 0) {
        slot_->session->ring();
    }
}

bool LeaseGate::restricted() const {
    const Slot *const own = slot();
    return own != nullptr && (own->lease->slice_ns.get() != 0 || room() != no_limit);
}

unsigned LeaseGate::room() const {
    const Slot *const own = slot();
    if (own == nullptr) {
        return no_limit;
    }
    if (own->lease->handover_ns.get() != 0 &&
        Clock::now() < handover_ends_.load(std::memory_order_relaxed)) {
        return 0;
    }
    return granted_room(*own);
}

bool LeaseGate::held() const {
    const Slot *const own = slot();
    return own != nullptr && granted_room(*own) == 0;
}

unsigned LeaseGate::granted_room(const Slot &slot) {
    const std::uint64_t until = slot.lease->held_until_ns.get();
    if (until == 0) {
        return no_limit;
    }
    // One that is too far off is on the clock of another time namespace.
    const auto left = decode_time(until) - Clock::now();
    return left > 0s && left < 2 * board::hold_time ? slot.lease->room.get() : no_limit;
}

Seconds LeaseGate::slice() const {
    const Slot *const own = slot();
    return Seconds(own != nullptr ? static_cast<double>(own->lease->slice_ns.get()) / 1e9 : 0);
}

policy::Outlook LeaseGate::outlook(Clock::time_point now) const {
    const Slot *const own = slot();
    if (own == nullptr ||
        now - decode_time(own->session->leases().heartbeat_ns.get()) > board::stale_after) {
        return {};
    }
    const board::Lease &lease = *own->lease;
    return {Seconds(lease.ahead_s.get()), Seconds(lease.beside_s.get()), lease.rivalry.get(),
            lease.stretch.get(), lease.foreign.get()};
}

bool LeaseGate::watched() const {
    const Slot *const own = slot();
    return own != nullptr && own->lease->watched.get() != 0;
}

std::optional<board::Name> LeaseGate::name() const {
    const Slot *const own = slot();
    return own != nullptr ? own->lease->name.read() : std::nullopt;
}

LeaseGate::Pass LeaseGate::pass() const {
    Pass result;
    result.slot_ = slot();
    result.units_ = 1;
    result.resume();
    return result;
}

std::optional<LeaseGate::Pass> LeaseGate::try_pass(unsigned wanted) const {
    Pass result;
    const Slot *const own = slot();
    if (own == nullptr) {
        return result;
    }
    const int spare = static_cast<int>(room()) - own->backlog->running.get();
    if (spare <= 0) {
        return std::nullopt;
    }
    result.slot_ = own;
    result.units_ = std::min(spare, static_cast<int>(wanted));
    result.resume();
    return result;
}

void LeaseGate::await() const {
    const Slot *const own = slot();
    if (own == nullptr) {
        return;
    }
    const board::Leases &leases = own->session->leases();
    // Pairs with the daemon's raising it after it has written the lease.
    const std::uint32_t seen = leases.bell.load(std::memory_order_acquire);
    if (const unsigned units = room(); std::cmp_less_equal(units, own->backlog->running.get())) {
        await_bell(leases, seen, units == 0 ? longest_sleep : between_tries);
    }
}

void LeaseGate::begin(unsigned units, Clock::time_point due) {
    // Before the launch is in its queue, where another thread could issue it.
    if (const Slot *const own = slot(); begun_++ == 0 && own != nullptr) {
        if (const std::chrono::nanoseconds time(own->lease->handover_ns.get()); time != 0s) {
            handover_ends_.store(Clock::now() + time, std::memory_order_relaxed);
        }
    }
    units_ += units;
    if (due != never) {
        dues_.insert(due);
    }
}

void LeaseGate::end(unsigned units, Clock::time_point due) {
    --begun_;
    units_ -= units;
    if (due != never) {
        dues_.erase(dues_.find(due));
    }
}

void LeaseGate::report(unsigned batches, Seconds backlog) {
    const Slot *const own = slot();
    if (own == nullptr) {
        return;
    }
    board::Backlog &page = *own->backlog;
    const unsigned wanted = begun_ + batches > waiting ? units_ + batches : 0;
    const std::uint64_t due = dues_.empty() ? 0 : board::layout::encode(*dues_.begin());
    present = present || wanted != 0;
    const bool arrives = present && page.present.get() == 0;
    const unsigned most = own->units;
    const bool changes = std::min(wanted, most) != page.wanted.get() || due != page.due_ns.get();
    page.wanted.set(std::min(wanted, most));
    page.due_ns.set(due);
    page.present.set(present ? 1 : 0);
    page.seconds.set(backlog.count());
    page.grain_seconds.set(grain.count());
    page.memory_bytes.set(memory_bytes);
    page.launches.set(launches_);
    page.busy_seconds.set(busy_.count());
    if (arrives || (changes && own->lease->watched.get() != 0)) {
        own->session->ring();
    }
}

} // namespace het::core
