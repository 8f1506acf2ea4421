// SPDX-License-Identifier: MIT
#include "engines/cuda/device_clock.hpp"

#include "base/spin.hpp"

namespace het::core::cuda {
namespace {

using namespace std::chrono_literals;

/// The two clocks drift apart by microseconds a second, and CUDA gives intervals as floats, so an
/// event is always measured against a recent one.
constexpr auto anchor_life = 100ms;
constexpr int tries = 3;
/// A longer round trip locates its event too imprecisely.
constexpr auto longest_round_trip = 100us;

} // namespace

void DeviceClock::renew_anchor() {
    if (!stream_) {
        anchor_ = make_event(true);
        candidate_ = make_event(true);
        stream_ = make_stream();
    }
    Clock::duration shortest = longest_round_trip;
    for (int turn = 0; turn < tries; ++turn) {
        const auto before = Clock::now();
        check(cuEventRecord(candidate_.get(), stream_.get()), "reading the device's clock");
        if (!spin_until(longest_round_trip, [&] { return happened(candidate_.get()); })) {
            continue;
        }
        if (const auto round_trip = Clock::now() - before; round_trip < shortest) {
            shortest = round_trip;
            anchored_at_ = before + (round_trip / 2);
            std::swap(anchor_, candidate_);
        }
    }
    if (anchored_at_) {
        renew_at_ = Clock::now() + anchor_life;
    }
}

std::optional<Clock::time_point> DeviceClock::time_of(CUevent event) {
    const std::scoped_lock lock(mutex_);
    if (Clock::now() >= renew_at_) {
        renew_anchor();
    }
    if (!anchored_at_) {
        return std::nullopt;
    }
    return *anchored_at_ +
           std::chrono::duration_cast<Clock::duration>(time_between(anchor_.get(), event));
}

} // namespace het::core::cuda
