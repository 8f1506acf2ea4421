// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/device_clock.hpp"
#include "engines/cuda/staging.hpp"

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

/// A point on a stream. Left untimed, it costs the device next to nothing.
class Mark : public Fence {
public:
    Mark(EventPool &pool, CUstream stream, bool timed = false);
    ~Mark() override;

    void record();
    std::optional<Seconds> wait(std::chrono::nanoseconds patience) override;

    /// Holds back what is next enqueued on `stream` until the fences, all marks, are done.
    static void await(After after, CUstream stream);

protected:
    [[nodiscard]] EventPool &pool() const { return pool_; }
    [[nodiscard]] CUstream stream() const { return stream_; }
    [[nodiscard]] CUevent event() const { return event_.get(); }
    /// Without waiting.
    virtual std::optional<Seconds> look();

private:
    EventPool &pool_;
    CUstream stream_;
    Event event_;
    bool timed_;
};

/// What is enqueued on a stream between begin() and end().
class StreamFence : public Mark {
public:
    StreamFence(EventPool &pool, CUstream stream);
    ~StreamFence() override;

    void begin(After after);
    void end(CudaProgram::Verdict verdict = {});

    /// CUDA loads a kernel's code in its first launch, which then takes long to enqueue.
    [[nodiscard]] bool stalled() const override { return stalled_; }
    [[nodiscard]] std::optional<Clock::time_point> began() override;

protected:
    [[nodiscard]] CUevent start_event() const { return start_.get(); }
    std::optional<Seconds> look() override;

private:
    Event start_;
    Clock::time_point enqueued_;
    bool stalled_ = false;
    CudaProgram::Verdict verdict_;
};

/// A download to pageable memory. Whoever waits for it empties the ring, so issuing it doesn't
/// block.
class StagedDownload final : public StreamFence {
public:
    /// `outstanding` counts the lane's staged downloads: only the oldest may use the ring.
    StagedDownload(EventPool &pool, CUstream stream, Staging &staging,
                   std::atomic<unsigned> &outstanding, const Copy &copy, After after);

protected:
    std::optional<Seconds> look() override;

private:
    void start();

    /// Counts this download for as long as it may use the ring.
    std::unique_ptr<std::atomic<unsigned>, void (*)(std::atomic<unsigned> *)> turn_;
    Staging &staging_;
    const Copy &copy_;
    std::vector<std::shared_ptr<Fence>> after_;
    CUevent first_piece_ = nullptr;
};

} // namespace het::core::cuda
