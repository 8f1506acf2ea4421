// SPDX-License-Identifier: MIT
#include "pacer.hpp"

#include <thread>

namespace het::shim {
namespace {

using namespace std::chrono_literals;

/// A launch waits no longer than this for work that should have ended, since that work may itself
/// be waiting for the launch.
constexpr Seconds longest_overdue = 100ms;
/// Work that ends within this time after the wait for it was given up had indeed been waiting.
constexpr Seconds soon_after = 20ms;

constexpr Seconds guess = 20us; ///< for a launch that has never been timed
/// Of predicted work, between one marker and the next.
constexpr Seconds between_markers = 1ms;
constexpr Seconds between_markers_alone = 8ms;
constexpr Seconds longest_spin = 1ms; ///< a launch sleeps through most of a longer wait
constexpr Seconds shortest_poll_interval = 25us;
constexpr Seconds longest_poll_interval = 5ms;

/// Waking takes as long as a short slice, so a launch with such slices spins for this much of a
/// hold.
constexpr Seconds longest_held_spin = 3ms;

/// A launch may go if all work in flight, its own included, ends within so many slices. More lets a
/// program that is bound by the CPU keep the GPU busier, and makes a higher class wait longer.
constexpr double slices_in_flight = 2.5;
/// A longer launch goes this part of a slice before the rest ends, in time to follow it at once.
constexpr double slices_of_lead = 0.25;

/// The process still wants the GPU for this long after a launch, since a program that is bound by
/// the CPU leaves it idle between launches. Alone, it needn't be exact.
constexpr Seconds linger = 300us;
constexpr Seconds linger_alone = 20ms;

} // namespace

void Pacer::want(Clock::time_point now) {
    if (!std::exchange(wanting_, true)) {
        gate.begin(1, core::never);
        report(now);
    }
}

Pacer::Admission Pacer::admit(const StreamId &stream, LaunchKey key) {
    Lock lock(mutex_);
    auto now = Clock::now();
    const auto [known, to_time, to_mark, open_ended] = durations_.predict(key, now);
    Admission admission{stream, {.key = key, .open_ended = open_ended}, false, !wanting_};
    const Seconds slice = gate.slice();
    const Seconds predicted = known.value_or(std::max(guess, 2 * slice));
    gate.grain = std::max({predicted, std::exchange(last_predicted_, predicted), slice});
    last_launch_ = now;
    want(now);
    const bool paced = slice != 0s || gate.held();
    if (paced) {
        ++waiting_;
        wait_for_room(lock, admission, predicted, now);
        --waiting_;
        last_launch_ = now = Clock::now();
    }
    if (!running_) {
        running_ = gate.pass();
    }
    Timeline &timeline = timelines_[stream];
    timeline.add_work(predicted, now);
    admission.to_mark =
        to_mark || (paced && !known) ||
        timeline.unmarked() >= (paced || gate.watched() ? between_markers : between_markers_alone);
    lock.unlock();

    // Another thread may have made the stream join a capture during the wait.
    if (paced && admission.to_mark && is_capturing(stream.stream)) {
        admission.to_mark = false;
    } else if (to_time) {
        admission.marker.start = events_.record(stream.context, stream.stream, true);
    }
    return admission;
}

void Pacer::launched(Admission &admission, bool taken) {
    const StreamId &id = admission.stream;
    Marker &marker = admission.marker;
    count(taken);
    if (taken && admission.to_mark) {
        marker.end = events_.record(id.context, id.stream, marker.start != nullptr);
    }
    if (marker.end == nullptr) {
        recycle(id, marker);
        return;
    }
    const Lock lock(mutex_);
    // The call may have taken so long, as one that loads a kernel does, that the work seemed over.
    const auto now = last_launch_ = Clock::now();
    admission.ends_idleness = admission.ends_idleness || !wanting_;
    Timeline &timeline = timelines_[id];
    timeline.add_work({}, now);
    timeline.add_marker(marker);
    want(now);
}

Pacer::Load Pacer::load(Clock::time_point now) const {
    Load sum;
    for (const auto &[id, timeline] : timelines_) {
        if (!timeline.blocked()) {
            sum.any = true;
            sum.remaining += timeline.remaining(now);
            sum.overdue = std::max(sum.overdue, timeline.overdue());
        }
    }
    return sum;
}

void Pacer::give_up_on_overdue(Clock::time_point now) {
    for (auto &[id, timeline] : timelines_) {
        if (!timeline.blocked() && timeline.overdue() > longest_overdue) {
            timeline.oldest()->given_up = now;
        }
    }
}

/// Overdue work may be merely long. If its repeats went ahead too, they would fill the whole queue.
bool Pacer::repeats_overdue_work(const Admission &launch) {
    const auto found = timelines_.find(launch.stream);
    const Marker *const oldest = found != timelines_.end() ? found->second.oldest() : nullptr;
    return oldest != nullptr && oldest->given_up && oldest->key.own == launch.marker.key.own;
}

Seconds Pacer::excess(const Load &ahead, const Admission &launch, Seconds predicted) {
    const Seconds slice = gate.slice();
    if (slice != 0s && repeats_overdue_work(launch)) {
        return longest_overdue;
    }
    // If short launches kept their advantage, another thread's long one would never get its turn.
    const bool only_one = waiting_ == 1;
    const Seconds lead = slice * slices_of_lead;
    const Seconds room = only_one ? std::max((slice * slices_in_flight) - predicted, lead) : lead;
    const Seconds over = std::max(ahead.remaining, ahead.overdue * slices_of_lead) - room;
    if (slice == 0s || over <= 0s) {
        queued_early_ = {};
        return {};
    }
    // A slice's worth of short launches may queue behind a long one, which adds little to its time.
    if (only_one && queued_early_ + predicted <= slice) {
        queued_early_ += predicted;
        return {};
    }
    return over;
}

void Pacer::wait_for_room(Lock &lock, const Admission &launch, Seconds predicted,
                          Clock::time_point start) {
    // While the prediction leaves room, polling is left to the reporter.
    if (!gate.held() && excess(load(start), launch, predicted) == 0s) {
        return;
    }
    for (auto limit = core::never;;) {
        poll(lock);
        const auto now = Clock::now();
        give_up_on_overdue(now);
        const Load ahead = load(now);
        const bool held = gate.held();
        const Seconds wait = held ? ahead.remaining : excess(ahead, launch, predicted);
        if (!held && (wait == 0s || now > limit)) {
            break;
        }
        // This limit holds even if the thread that polls is stuck in the driver.
        if (held || limit == core::never) {
            limit =
                now + std::chrono::ceil<Clock::duration>(ahead.remaining + (2 * longest_overdue));
        }
        report(now);
        lock.unlock();
        // The daemon hands the GPU on when it hears that the last work has ended.
        if (held && !ahead.any &&
            (gate.slice() >= longest_spin || now - start > longest_held_spin)) {
            gate.await();
        } else if (wait > longest_spin || ahead.overdue > longest_spin) {
            std::this_thread::sleep_for(
                std::min(std::max(wait, ahead.overdue) / 8, longest_poll_interval));
        } else {
            core::spin_until(1us, [] { return false; });
        }
        lock.lock();
    }
}

void Pacer::recycle(const StreamId &id, const Marker &marker) {
    events_.put_back(id.context, marker.start, true);
    events_.put_back(id.context, marker.end, marker.start != nullptr);
}

/// Returns whether it had ended.
bool Pacer::poll_oldest(Lock &lock, const StreamId &id, Timeline &timeline) {
    const Marker asked = *timeline.oldest();
    lock.unlock();
    const auto before = Clock::now();
    Result result = success;
    float milliseconds = -1;
    {
        const DriverCallGuard guard(id.context);
        result = driver.cuEventQuery(asked.end);
        if (result == success && asked.start != nullptr) {
            driver.cuEventElapsedTime(&milliseconds, asked.start, asked.end);
        }
    }
    lock.lock();
    if (result == not_ready) {
        timeline.oldest_is_pending(before);
        return false;
    }
    const auto now = Clock::now();
    const Marker marker = timeline.take_oldest(now);
    if (marker.given_up && now - *marker.given_up < soon_after) {
        durations_.set_open_ended(marker.key, longest_overdue - soon_after);
    } else if (milliseconds >= 0) {
        durations_.learn(marker.key, Seconds(milliseconds / 1e3));
    }
    recycle(id, marker);
    return true;
}

/// It drops the lock meanwhile. It does nothing if another thread is polling.
void Pacer::poll(Lock &lock) {
    const std::unique_lock polling(polling_, std::try_to_lock);
    if (!polling) {
        return;
    }
    for (auto each = timelines_.begin(); each != timelines_.end();) {
        auto &[id, timeline] = *each;
        while (timeline.oldest() != nullptr && poll_oldest(lock, id, timeline)) {
        }
        if (const auto now = Clock::now(); timeline.idle(now)) {
            busy_of_removed_ += timeline.busy(now);
            each = timelines_.erase(each);
        } else {
            ++each;
        }
    }
}

void Pacer::report(Clock::time_point now) {
    Totals totals{launches_.load(std::memory_order_relaxed), busy_of_removed_};
    for (const auto &[id, timeline] : timelines_) {
        totals.busy += timeline.busy(now);
    }
    totals.busy = std::max(totals.busy, reported_.busy);
    gate.count(totals.launches - reported_.launches, totals.busy - reported_.busy);
    reported_ = totals;
    if (timelines_.empty()) {
        running_.reset();
    }
    // Lower classes keep their work short for this process only while it is in use.
    gate.present = now - last_launch_ < 10s;
    gate.report(0, load(now).remaining);
}

std::optional<Seconds> Pacer::update() {
    Lock lock(mutex_);
    if (waiting_ == 0 || gate.held()) {
        poll(lock);
    }
    const auto now = Clock::now();
    const bool watched = gate.watched();
    const Seconds lingers = last_launch_ - now + (watched ? linger : linger_alone);
    if (!timelines_.empty()) {
        running_ = gate.pass(); // the daemon may be a new one
    } else if (wanting_ && waiting_ == 0 && lingers <= 0s) {
        wanting_ = false;
        gate.end(1, core::never);
    }
    report(now);
    if (!wanting_) {
        return std::nullopt;
    }
    if (!watched) {
        return longest_poll_interval;
    }
    if (waiting_ != 0) {
        return gate.held() ? longest_spin : linger;
    }
    // It polls early, in case the prediction is too long, and ever more seldom once it is too
    // short.
    Seconds until_end{};
    for (const auto &[id, timeline] : timelines_) {
        until_end = std::max({until_end, timeline.remaining(now) / 2, timeline.overdue() / 8});
    }
    return std::clamp(std::max(until_end, lingers), shortest_poll_interval, longest_poll_interval);
}

void Pacer::forget_events() {
    {
        const std::scoped_lock polling(polling_);
        const Lock lock(mutex_);
        const auto now = Clock::now();
        for (auto &[id, timeline] : timelines_) {
            while (timeline.oldest() != nullptr) {
                recycle(id, timeline.take_oldest(now));
            }
        }
    }
    events_.clear();
}

void Pacer::set_memory(std::uint64_t bytes) {
    const Lock lock(mutex_);
    gate.memory_bytes = bytes;
}

Pacer::Totals Pacer::totals() {
    const Lock lock(mutex_);
    return reported_;
}

} // namespace het::shim
