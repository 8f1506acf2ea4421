// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/staging.hpp"

#include <atomic>
#include <mutex>

namespace het::core::cuda {

/// Timed events, kept for reuse.
class EventPool {
public:
    explicit EventPool(CUcontext context) : context_(context) {}

    [[nodiscard]] CUcontext context() const { return context_; }
    Event take();
    void give_back(Event event);

private:
    CUcontext context_;
    std::mutex mutex_; ///< protects spare_
    std::vector<Event> spare_;
};

/// What is enqueued on a stream between begin() and end().
class StreamFence : public Fence {
public:
    StreamFence(EventPool &pool, CUstream stream);
    ~StreamFence() override;

    void begin(After after);
    void end(CudaProgram::Verdict verdict = {});

    std::optional<Seconds> wait(std::chrono::nanoseconds patience) override;
    /// CUDA loads a kernel's code in its first launch, which then takes long to enqueue.
    [[nodiscard]] bool stalled() const override { return stalled_; }

protected:
    [[nodiscard]] CUcontext context() const { return pool_.context(); }
    [[nodiscard]] Seconds time_until(CUevent event) const;
    /// Without waiting.
    virtual std::optional<Seconds> look();

private:
    EventPool &pool_;
    CUstream stream_;
    Event start_, end_;
    Clock::time_point begun_;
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
