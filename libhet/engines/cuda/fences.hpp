// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/device_clock.hpp"
#include "engines/cuda/pageable/pins.hpp"
#include "engines/cuda/pageable/staging.hpp"

#include <atomic>
#include <mutex>

namespace het::core::cuda {

/// What the fences of one device share.
class EventPool {
public:
    explicit EventPool(CUcontext context) : context_(context) {}

    [[nodiscard]] CUcontext context() const { return context_; }
    DeviceClock &clock() { return clock_; }
    Event take(bool timed);
    void give_back(Event event, bool timed);

private:
    CUcontext context_;
    DeviceClock clock_;
    std::mutex mutex_;                        ///< protects spare_
    std::array<std::vector<Event>, 2> spare_; ///< untimed, timed
};

/// A point on a stream. An untimed one costs the device almost nothing.
class Marker : public Fence {
public:
    Marker(EventPool &pool, CUstream stream, bool timed = false);
    ~Marker() override;

    void record();
    std::optional<Seconds> wait(std::chrono::nanoseconds patience) override;

    /// Holds back what is next enqueued on `stream` until the fences, all Markers, are done.
    static void await(After after, CUstream stream);

protected:
    [[nodiscard]] EventPool &pool() const { return pool_; }
    [[nodiscard]] CUstream stream() const { return stream_; }
    [[nodiscard]] CUevent event() const { return event_.get(); }
    /// Returns the result if the command is done, without waiting.
    virtual std::optional<Seconds> poll();

private:
    EventPool &pool_;
    CUstream stream_;
    Event event_;
    bool timed_;
};

/// What is enqueued on a stream between begin() and end().
class StreamFence : public Marker {
public:
    StreamFence(EventPool &pool, CUstream stream);
    ~StreamFence() override;

    void begin(After after);
    void end(CudaProgram::ResultCheck result_check = {});
    /// Keeps the memory of a copy pinned until it is done.
    void hold(Pin pin) { pin_ = std::move(pin); }

    /// CUDA loads a kernel's code in its first launch, which then takes long to enqueue.
    [[nodiscard]] bool stalled() const override { return stalled_; }
    [[nodiscard]] std::optional<Clock::time_point> began() override;

protected:
    [[nodiscard]] CUevent start_event() const { return start_.get(); }
    std::optional<Seconds> poll() override;

private:
    Event start_;
    Clock::time_point enqueued_;
    bool stalled_ = false;
    CudaProgram::ResultCheck result_check_;
    Pin pin_;
};

/// A download to pageable memory. Whoever waits for it does the host's part, so issuing it doesn't
/// block.
class PageableDownload final : public StreamFence {
public:
    /// `outstanding` counts the queue's pageable downloads: only the oldest may use the staging
    /// ring.
    PageableDownload(EventPool &pool, CUstream stream, Staging &staging,
                     std::atomic<unsigned> &outstanding, const Block &block, After after);

protected:
    std::optional<Seconds> poll() override;

private:
    void start();

    /// Counts this download for as long as it may use the staging ring.
    std::unique_ptr<std::atomic<unsigned>, void (*)(std::atomic<unsigned> *)> outstanding_;
    Staging &staging_;
    Block block_;
    std::vector<std::shared_ptr<Fence>> after_;
    CUevent due_ = nullptr;
};

} // namespace het::core::cuda
