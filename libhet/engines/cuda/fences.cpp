// SPDX-License-Identifier: MIT
#include "engines/cuda/fences.hpp"

#include "base/spin.hpp"

namespace het::core::cuda {

Event EventPool::take() {
    {
        const std::scoped_lock lock(mutex_);
        if (!spare_.empty()) {
            Event event = std::move(spare_.back());
            spare_.pop_back();
            return event;
        }
    }
    return make_event(true);
}

void EventPool::give_back(Event event) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(std::move(event));
}

StreamFence::StreamFence(EventPool &pool, CUstream stream)
    : pool_(pool), stream_(stream), start_(pool.take()), end_(pool.take()) {}

StreamFence::~StreamFence() {
    if (verdict_) {
        const Current current(context());
        verdict_ = nullptr;
    }
    pool_.give_back(std::move(start_));
    pool_.give_back(std::move(end_));
}

void StreamFence::begin(After after) {
    for (const auto &earlier : after) {
        check(cuStreamWaitEvent(stream_, static_cast<StreamFence &>(*earlier).end_.get(), 0),
              "ordering commands");
    }
    check(cuEventRecord(start_.get(), stream_), "starting a command");
    begun_ = Clock::now();
}

void StreamFence::end(CudaProgram::Verdict verdict) {
    check(cuEventRecord(end_.get(), stream_), "ending a command");
    verdict_ = std::move(verdict);
    stalled_ = Clock::now() - begun_ > std::chrono::microseconds(300);
}

Seconds StreamFence::time_until(CUevent event) const {
    float milliseconds = 0;
    check(cuEventElapsedTime(&milliseconds, start_.get(), event), "timing a command");
    return Seconds(milliseconds / 1e3);
}

std::optional<Seconds> StreamFence::look() {
    if (!happened(end_.get())) {
        return std::nullopt;
    }
    if (verdict_) {
        verdict_();
    }
    return time_until(end_.get());
}

std::optional<Seconds> StreamFence::wait(std::chrono::nanoseconds patience) {
    const Current current(context());
    auto time = look();
    if (!time && patience.count() > 0) {
        spin_until(patience, [&] { return (time = look()).has_value(); });
    }
    return time;
}

StagedDownload::StagedDownload(EventPool &pool, CUstream stream, Staging &staging,
                               std::atomic<unsigned> &outstanding, const Copy &copy, After after)
    : StreamFence(pool, stream),
      turn_(&outstanding, [](std::atomic<unsigned> *count) { --*count; }), staging_(staging),
      copy_(copy), after_(after.begin(), after.end()) {
    if (outstanding++ == 0) {
        start();
    }
}

void StagedDownload::start() {
    begin(after_);
    after_.clear();
    first_piece_ = staging_.begin_download(copy_);
}

std::optional<Seconds> StagedDownload::look() {
    if (first_piece_ == nullptr) {
        start();
    }
    if (!happened(first_piece_)) {
        return std::nullopt;
    }
    const auto turn = std::move(turn_);
    const auto since = Clock::now();
    const Seconds first = time_until(first_piece_);
    staging_.finish_download(copy_);
    return first + (Clock::now() - since);
}

} // namespace het::core::cuda
