// SPDX-License-Identifier: MIT
#include "engines/cuda/fences.hpp"

#include "base/spin.hpp"

namespace het::core::cuda {

Event EventPool::take(bool timed) {
    {
        const std::scoped_lock lock(mutex_);
        if (auto &spare = spare_.at(timed ? 1 : 0); !spare.empty()) {
            Event event = std::move(spare.back());
            spare.pop_back();
            return event;
        }
    }
    return make_event(timed);
}

void EventPool::give_back(Event event, bool timed) {
    const std::scoped_lock lock(mutex_);
    spare_.at(timed ? 1 : 0).push_back(std::move(event));
}

Marker::Marker(EventPool &pool, CUstream stream, bool timed)
    : pool_(pool), stream_(stream), event_(pool.take(timed)), timed_(timed) {}

Marker::~Marker() { pool_.give_back(std::move(event_), timed_); }

void Marker::record() { check(cuEventRecord(event(), stream_), "ending a command"); }

void Marker::await(After after, CUstream stream) {
    for (const auto &fence : after) {
        if (const auto &earlier = static_cast<const Marker &>(*fence); earlier.stream_ != stream) {
            check(cuStreamWaitEvent(stream, earlier.event(), 0), "ordering commands");
        }
    }
}

std::optional<Seconds> Marker::poll() {
    return happened(event()) ? std::optional(Seconds::zero()) : std::nullopt;
}

std::optional<Seconds> Marker::wait(std::chrono::nanoseconds patience) {
    const ContextGuard guard(pool_.context());
    auto time = poll();
    if (!time && patience.count() > 0) {
        spin_until(patience, [&] { return (time = poll()).has_value(); });
    }
    return time;
}

StreamFence::StreamFence(EventPool &pool, CUstream stream)
    : Marker(pool, stream, true), start_(pool.take(true)) {}

StreamFence::~StreamFence() {
    if (result_check_) {
        const ContextGuard guard(pool().context());
        result_check_ = nullptr;
    }
    pool().give_back(std::move(start_), true);
}

void StreamFence::begin(After after) {
    await(after, stream());
    enqueued_ = Clock::now();
    check(cuEventRecord(start_.get(), stream()), "starting a command");
}

void StreamFence::end(CudaProgram::ResultCheck result_check) {
    record();
    result_check_ = std::move(result_check);
    stalled_ = Clock::now() - enqueued_ > std::chrono::microseconds(300);
}

std::optional<Seconds> StreamFence::poll() {
    if (!happened(event())) {
        return std::nullopt;
    }
    pin_.reset();
    if (result_check_) {
        result_check_();
    }
    return time_between(start_.get(), event());
}

std::optional<Clock::time_point> StreamFence::began() {
    const ContextGuard guard(pool().context());
    try {
        const auto time = pool().clock().time_of(start_.get());
        return time ? std::optional(std::max(*time, enqueued_)) : std::nullopt;
    } catch (const Error &) {
        // A later command has lost the device, which is no fault of this one.
        return std::nullopt;
    }
}

PageableDownload::PageableDownload(EventPool &pool, CUstream stream, Staging &staging,
                                   std::atomic<unsigned> &outstanding, const Block &block,
                                   After after)
    : StreamFence(pool, stream),
      outstanding_(&outstanding, [](std::atomic<unsigned> *count) { --*count; }), staging_(staging),
      block_(block), after_(after.begin(), after.end()) {
    if (outstanding++ == 0) {
        start();
    }
}

void PageableDownload::start() {
    begin(after_);
    after_.clear();
    due_ = staging_.begin_download(block_);
}

std::optional<Seconds> PageableDownload::poll() {
    if (due_ == nullptr) {
        start();
    }
    if (!happened(due_)) {
        return std::nullopt;
    }
    const auto counted = std::move(outstanding_);
    const auto since = Clock::now();
    const Seconds first = time_between(start_event(), due_);
    staging_.finish_download(block_);
    return first + (Clock::now() - since);
}

} // namespace het::core::cuda
